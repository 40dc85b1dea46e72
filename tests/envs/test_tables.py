"""Where tables come from, and which of their rows serve what."""

from itertools import pairwise

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from sklearn.metrics import adjusted_rand_score

import featuregym as fg
from featuregym.agents import Alone
from featuregym.data.suites import SUITES, draw_task

IDS = [f"featuregym/{name}-v0" for name in ("ElementInsertion", "ClusterChoice", "FeatureSelection", "Shortlist")]
SHORTLIST = IDS[-1]
every_environment = pytest.mark.parametrize("env_id", IDS)


@every_environment
@pytest.mark.parametrize("dataset", ["train", "test", "hard", "cube"])
def test_drawn_tables_follow_the_seed_and_their_names_tell_nothing(env_id, dataset):
    env = gymnasium.make(env_id, dataset=dataset, n_features=12, max_features=2).unwrapped
    check_env(env)
    assert env.feature_names == tuple(f"x{j}" for j in range(13 if dataset == "cube" else 12))


@every_environment
def test_a_list_mixes_names_files_and_pairs_and_masks_the_padding(env_id, wine, tmp_path):
    X, y = wine
    X.iloc[:, :3].assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    tables = ["glass", tmp_path / "t.csv", (X.to_numpy()[:, :5], y)]
    env, widths = gymnasium.make(env_id, dataset=tables, costs={"ash": 0.5}), set()
    for seed in range(14):
        observation, _ = env.reset(seed=seed)
        assert observation in env.observation_space and len(observation["allowed"]) == 9
        widths.add(width := observation["allowed"].sum())
        assert observation["allowed"][:width].all() and (observation["prices"].max() == 0.5) == (width == 3)
        env.step(0)
    assert widths == {9, 3, 5}


def test_a_function_gives_tables_of_any_width_up_to_a_limit():
    def draw(rng):
        return fg.make_table(int(rng.integers(4, 9)), rng)

    env = gymnasium.make(SHORTLIST, dataset=draw, pool_size=1)
    assert {env.reset(seed=seed)[0]["allowed"].sum() for seed in range(25)} == {4, 5, 6, 7, 8}
    with pytest.raises(fg.InputError, match="larger n_features"):
        gymnasium.make(SHORTLIST, dataset=draw, n_features=3)


def test_the_suites_are_disjoint_and_add_shuffled_columns():
    assert not set(SUITES["train"]) & set(SUITES["test"])
    for seed in range(40):
        task = draw_task("train" if seed % 2 else "test", 100, 30, seed % 4 > 1, np.random.default_rng(seed))
        real = np.array(task.names) == "real"
        contents = [column.tobytes() for column in np.sort(task.values, axis=0).T]
        assert real.any() and not real.all() and set(contents) == {contents[j] for j in np.flatnonzero(real)}


@every_environment
def test_a_pooled_table_is_as_it_was_when_new_and_a_seed_fixes_what_follows(env_id):
    env, runs = gymnasium.make(env_id, dataset="generated", n_features=5, costs="random"), []
    for _ in range(2):
        steps = [(env.reset(seed=None if i else 3)[0], env.step(0)[:2], env.step(1)[:2]) for i in range(20)]
        runs.append(steps)
    assert data_equivalence(*runs, exact=True)
    assert sum(any(data_equivalence(late, early, exact=True) for early in steps[:8]) for late in steps[8:15]) == 7
    assert not any(data_equivalence(*pair) for pair in pairwise(steps))


def test_only_the_reward_depends_on_hidden_rows_and_it_is_their_vote():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 3)), np.arange(150) % 2
    X[:, 0] += 6 * y
    env = gymnasium.make(SHORTLIST, X=X, y=y)
    is_hidden = ~np.isin(X[:, 1], env.unwrapped.sample.values[:, 1])
    X[is_hidden, 0] = 6 - X[is_hidden, 0]
    misled = gymnasium.make(SHORTLIST, X=X, y=y)
    (first, reward, *_), (second, loss, *_) = (each.reset() and each.step(0) for each in (env, misled))
    assert is_hidden.sum() == 50 and data_equivalence(first, second, exact=True) and reward > 0.9 and loss < -0.9


def test_hidden_rows_keep_their_groups_whole():
    rng = np.random.default_rng(0)
    patients = np.arange(120) // 3
    X, y = rng.normal(size=(40, 4))[patients] + rng.normal(0, 0.01, (120, 4)), patients % 2
    env = gymnasium.make(SHORTLIST, X=X, y=y, groups=patients, test_rows=True)
    assert env.reset(options={"start": range(4)})[1]["hidden_score"] < 0.2 > env.unwrapped.test_score(range(4))


@every_environment
def test_test_rows_are_unseen_and_closed_to_a_search(env_id, wine):
    task = gymnasium.make(env_id, test_rows=True).unwrapped
    assert task.sample.n_rows <= 134 and task.progress(task.test_score([6, 9, 12])) > 0.6 > task.test_score([2])

    class Cheat:
        def search(self, env, rng):
            task.test_score([0])

    with pytest.raises(fg.InputError, match="closed while a search runs"):
        fg.solve(task, Cheat())


@pytest.mark.parametrize(
    ("env_id", "cheat"),
    [
        (IDS[0], lambda task: task.set_population(np.ones((300, 13)))),
        (IDS[0], lambda task: task.scorer),
        (SHORTLIST, lambda task: task.vote),
    ],
)
def test_no_call_gives_a_search_scores_for_free(env_id, cheat):
    class Cheat:
        def search(self, env, rng):
            cheat(env.unwrapped)

    with pytest.raises(fg.InputError, match="closed while a search runs"):
        fg.solve(gymnasium.make(env_id), Cheat())


def test_a_search_inside_a_search_and_views_that_hold_scores_draw_on_the_budget():
    class Nested:
        def search(self, env, rng):
            for j in range(4):
                env.unwrapped.view([j, 12])
            assert env.unwrapped.budget.left == 6 and not env.unwrapped.front.best()
            fg.solve(env, "exhaustive")

    fg.solve(env := gymnasium.make(SHORTLIST), Nested(), 10)
    assert env.unwrapped.n_evaluations == 10


def test_greedy_search_falls_short_of_the_planted_set_in_the_hard_tier():
    env, gaps = gymnasium.make(SHORTLIST, dataset=lambda rng: fg.make_table(24, rng, tier="hard")).unwrapped, []
    for seed in range(20):
        env.reset(seed=seed)
        planted = [j for j, name in enumerate(env.feature_names) if name.startswith("planted")]
        fg.solve(env, greedy := Alone("greedy"))
        gaps.append(env.net(planted) - env.net(greedy.answer))
    assert np.mean(gaps) > 0.05 and env.prices.std() > 0


def test_the_generator_takes_its_settings():
    X, y = fg.make_table(7, 0, n_rows=90, n_classes=5)
    assert X.shape == (90, 7) and y.nunique() == 5 and fg.make_table(7, 0, task="number")[1].dtype == float
    weak, strong = (fg.ShortlistClassifier(n_features=2).fit(*fg.make_table(7, 0, strength=s)) for s in (0.3, 3))
    assert weak.score_ + 0.3 < strong.score_


@pytest.mark.parametrize("number", [False, True])
def test_random_state_changes_the_folds(wine, number):
    X, y = wine[0], wine[0].proline if number else wine[1]
    scores = [gymnasium.make(IDS[2], X=X, y=y, random_state=seed).unwrapped.evaluate([0, 1]) for seed in (0, 0, 1, 2)]
    assert scores[0] == scores[1] and pd.Series(scores).nunique() == 3


def test_an_objective_may_be_a_function():
    own = gymnasium.make(IDS[0], objective=lambda y, clusters: 100 * adjusted_rand_score(y, clusters) - 7).unwrapped
    named = gymnasium.make(IDS[0], objective="ari").unwrapped
    assert own.progress(own.evaluate([0, 6])) == pytest.approx(named.evaluate([0, 6])) and own.trivial_score == -7
    assert own.reset()[0] in own.observation_space


def test_drawn_prices_never_rule_out_a_task_or_leave_the_observation_space():
    def dear(rng):
        X, y = fg.make_table(4, rng)
        X.attrs["costs"] = {X.columns[0]: rng.uniform(0, 30)}
        return X, y

    capped = gymnasium.make(SHORTLIST, dataset="generated", n_features=4, costs="random", max_cost=0.002)
    for env in capped, gymnasium.make(SHORTLIST, dataset=dear):
        observations = [env.reset(seed=seed)[0] for seed in range(15)]
        assert all(each["allowed"].any() and each in env.observation_space for each in observations)
