import pickle
import warnings

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from sklearn.feature_selection import mutual_info_classif

import featuregym as fg
from featuregym.agents import as_sb3

ID = "featuregym/Acquisition-v0"


def test_both_checkers_have_no_complaint(mixed):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for options in {}, {"X": mixed[0], "y": mixed[1]}, {"dataset": "hard"}, {"dataset": ["zoo", "glass"]}:
            check_env(gymnasium.make(ID, **options).unwrapped)
            check_for_sb3(gymnasium.make(ID, **options).unwrapped)


def test_an_episode_shows_only_what_was_bought_scaled_by_the_training_rows(wine):
    X, y = wine
    env = gymnasium.make(ID, X=X, y=y, costs={"proline": 3}, cost=0.01)
    train, test = env.unwrapped.rows["train"], env.unwrapped.rows["test"]
    assert sorted([*train, *test]) == list(range(178)) and len(test) == 45
    assert not env.reset(options={"row": test[0]})[0].any()
    observation, reward, done, _, info = env.step(12)
    z = (X.proline[test[0]] - X.proline[train].mean()) / X.proline[train].std(ddof=0)
    assert np.flatnonzero(observation).tolist() == [12, 38] and observation[38] == pytest.approx(z, abs=1e-5)
    assert (reward, done, info["spent"], info["action_mask"][12]) == (-0.03, False, 3, 0)
    for place, name in enumerate(env.unwrapped.classes):
        env.reset(options={"row": test[0]})
        _, reward, done, _, info = env.step(13 + place)
        assert done and reward == info["is_success"] == (name == y[test[0]])


def test_text_is_one_action_and_a_missing_cell_is_revealed_as_missing(mixed):
    env = gymnasium.make(ID, X=mixed[0], y=mixed[1], render_mode="ansi")
    _, info = env.reset(options={"row": 0})
    assert info["action_mask"].tolist() == [1, 1, 0, 1, 1, 0, 1, 1, 1]
    observation = env.step(4)[0]
    assert np.flatnonzero(observation).tolist() == [4, 10] and "(missing)" in env.render()
    env.reset(options={"row": 1})
    assert np.count_nonzero(env.step(4)[0]) == 1 + 4
    env.step(1), env.step(3)
    lines, row = env.render().splitlines(), mixed[0].iloc[1]
    assert (lines[2].split()[-1], lines[5].split()[-1]) == (row.colour, row.town)
    assert float(lines[4].split()[-1]) == pytest.approx(row["size"], abs=1e-2)


def test_nothing_of_the_test_rows_reaches_a_training_episode(mixed):
    X, y = mixed
    plain = gymnasium.make(ID, X=X, y=y)
    changed, test = X.copy(), plain.unwrapped.rows["test"]
    changed.loc[test, ["size", "town"]] = 1e6 + test[0], "elsewhere"
    other = gymnasium.make(ID, X=changed, y=y, groups=range(len(X)))
    for seed in range(20):
        assert plain.reset(seed=seed)[1]["row"] == other.reset(seed=seed)[1]["row"] not in test
        assert all(data_equivalence(plain.step(j), other.step(j)) for j in (3, 4))
    assert {plain.reset(options={"split": "test"})[1]["row"] for _ in range(500)} <= set(test)


@pytest.mark.parametrize(("balanced", "share"), [(True, 0.5), (False, 0.1)])
def test_classes_are_drawn_equally_often_unless_asked_otherwise(balanced, share):
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) < 40
    rows = gymnasium.make_vec(ID, 5000, X=X, y=y, balanced=balanced).reset(seed=0)[1]["row"]
    assert y[rows].mean() == pytest.approx(share, abs=0.02)


def test_caps_close_features_and_a_masked_action_wastes_a_step():
    env = gymnasium.make(ID, keep=["proline"], max_features=3, max_cost=4, costs={"ash": 2.5})
    observation, info = env.reset(seed=0)
    assert observation[12] == 1 and info["spent"] == 1 and info["action_mask"][2]
    assert not env.step(0)[-1]["action_mask"][2]
    before, *_, info = env.step(1)
    assert info["action_mask"].tolist() == env.unwrapped.action_masks().tolist() == [0] * 13 + [1] * 3
    for step in range(1, 11):
        after, reward, terminated, truncated, _ = env.step(5)
        assert (after == before).all() and (reward, terminated, truncated) == (-0.5, False, step == 10)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limits", [{"max_features": 3}, {"max_episode_steps": 2, "keep": [1]}])
def test_the_native_vector_environment_agrees_with_gymnasiums_own(mode, limits, mixed):
    table = {"X": mixed[0], "y": mixed[1]} | limits
    native = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **table)
    sync = gymnasium.make_vec(ID, 5, "sync", vector_kwargs={"autoreset_mode": mode}, **table)
    assert type(native).__name__ == "AcquisitionVectorEnv" and native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)

    def plain(infos):
        return {
            key: plain(each) if isinstance(each, dict) else [np.asarray(one).tolist() for one in each[infos[f"_{key}"]]]
            for key, each in infos.items()
            if not key.startswith("_")
        }

    def agree(call):
        (*ours, our_infos), (*theirs, their_infos) = call(native), call(sync)
        assert data_equivalence(ours, theirs, exact=True) and plain(our_infos) == plain(their_infos)
        return ours

    agree(lambda envs: envs.reset(seed=3))
    for actions in np.random.default_rng(0).integers(9, size=(60, 5)):
        _, _, terminated, truncated = agree(lambda envs, actions=actions: envs.step(actions))
        if mode is AutoresetMode.DISABLED and (ended := terminated | truncated).any():
            agree(lambda envs, ended=ended: envs.reset(options={"reset_mask": ended}))
    agree(lambda envs: envs.reset(seed=[9, None, 1, 1, 2]))


def test_a_pickled_environment_carries_on_the_same_and_draws_a_picture(wine):
    X = wine[0].rename(columns={"alcohol": "$\\bad{$"})
    env = gymnasium.make(ID, X=X, y=wine[1], render_mode="rgb_array")
    env.reset(seed=0)
    env.step(0)
    copy = pickle.loads(pickle.dumps(env))
    assert data_equivalence((env.step(6), env.reset()), (copy.step(6), copy.reset()), exact=True)
    assert env.render().shape == (400, 800, 3)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: gymnasium.make(ID, dataset="concrete"), "needs a label of classes"),
        (lambda: gymnasium.make(ID, split="test", test_size=0), "no test rows"),
        (lambda: gymnasium.make(ID, max_cost=0.5), "cheapest"),
        (lambda: gymnasium.make(ID).reset(options={"row": 178}), "from 0 to 177"),
        (lambda: [(env := gymnasium.make(ID)).reset(), env.step(16)], "from 0 to 15"),
        (lambda: [(envs := gymnasium.make_vec(ID, 2)).reset(), envs.step([0, -1])], "from 0 to 15"),
        (lambda: [(envs := gymnasium.make_vec(ID, 2)).reset(), envs.step([0])], "each of 2"),
    ],
)
def test_bad_input_is_refused_before_any_kernel_can_misread_it(mistake, message):
    with pytest.raises(fg.InputError, match=message):
        mistake()


def test_on_the_look_ahead_task_the_route_tells_nothing_alone_and_all_with_its_test():
    X, y = fg.make_look_ahead(random_state=0)
    information = pd.Series(mutual_info_classif(X.assign(route=X.route.cat.codes), y, random_state=0), X.columns)
    assert information.filter(regex="route|test").max() < information.filter(like="hint").min() / 2
    named = X.filter(like="test").to_numpy()[np.arange(len(X)), X.route.cat.codes]
    assert np.mean((named > 0) == y) > 0.97


@pytest.mark.parametrize("algorithm", ["DQN", "MaskablePPO"])
def test_stock_algorithms_learn_it_and_teach_an_estimator(algorithm, wine):
    from sb3_contrib import MaskablePPO
    from stable_baselines3 import DQN

    from featuregym.agents.sb3 import repeatable

    X, y = wine[0][["flavanoids", "proline", "ash", "color_intensity"]], wine[1]
    with repeatable(np.random.default_rng(0)):
        if algorithm == "DQN":
            model = DQN("MlpPolicy", gymnasium.make(ID, X=X, y=y), 3e-3, target_update_interval=100, seed=0).learn(4000)
        else:
            envs = as_sb3(gymnasium.make_vec(ID, 32, X=X, y=y))
            model = MaskablePPO("MlpPolicy", envs, 5e-3, n_steps=16, batch_size=256, n_epochs=4, seed=0).learn(15_000)
            assert {"r", "l"} <= model.ep_info_buffer[-1].keys() and np.mean(model.ep_success_buffer) > 0.7
    env, rewards, bought = gymnasium.make(ID, X=X, y=y), [], []
    for row in range(len(X)):
        (observation, _), done = env.reset(options={"row": row}), False
        while not done:
            masks = {"action_masks": env.unwrapped.action_masks()} if algorithm != "DQN" else {}
            observation, reward, *ends, _ = env.step(model.predict(observation, deterministic=True, **masks)[0])
            done = any(ends)
        rewards.append(reward), bought.append(observation[:4] > 0)
    assert np.mean(rewards) > 0.75
    taught = fg.AdaptiveClassifier(4, agent=model).fit(X, y)
    assert (taught.measured(X) == bought).mean() > 0.9 and taught.score(X, y) > 0.8


def test_a_stored_model_remembers_its_environment_and_a_scaled_one_is_not_misread(wine, tmp_path):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    from featuregym.agents.sb3 import repeatable

    (X, y), table = wine, {"keep": ["hue"], "costs": {"hue": 2}}

    def stored(env):
        with repeatable(np.random.default_rng(0)):
            PPO("MlpPolicy", env, n_steps=8, batch_size=8, n_epochs=1).learn(8).save(tmp_path / "m.zip")
            return PPO.load(tmp_path / "m.zip")

    plain = stored(as_sb3(gymnasium.make_vec(ID, 8, **table)))
    taught = fg.AdaptiveClassifier(3, agent=plain).fit(X[::2], y[::2])
    assert taught.prices_[10] == 2 and (taught.measuring_order(X)[:, 0] == 10).all()
    for agent, columns, message in [
        (plain, X.columns[::-1], "another order"),
        (stored(VecNormalize(as_sb3(gymnasium.make_vec(ID, 8)))), X.columns, "trained with VecNormalize"),
        (stored(gymnasium.wrappers.NormalizeObservation(gymnasium.make(ID))), X.columns, "no wrapper"),
    ]:
        with pytest.raises(fg.InputError, match=message):
            fg.AdaptiveClassifier(agent=agent).fit(X[columns], y)


def test_stable_baselines_options_reach_each_copy_or_are_refused():
    envs = as_sb3(gymnasium.make_vec(ID, 2))
    envs.set_options([{"row": 5}, {"row": 9}])
    envs.reset()
    assert [info["row"] for info in envs.step(np.array([13, 13]))[-1]] == [5, 9]
    envs.set_options([{"split": "train"}, {"split": "test"}])
    with pytest.raises(fg.InputError, match="one split"):
        envs.reset()
    with pytest.raises(fg.InputError, match="stock Stable-Baselines3"):
        fg.train_policy("Acquisition")
