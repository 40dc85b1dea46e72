"""What holds for every registered environment that chooses a set of columns."""

import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import featuregym as fg
from featuregym.agents import AGENTS
from featuregym.agents.policy import SHIPPED
from featuregym.envs.base import MAX_WASTED_STEPS

IDS = [name for name in gymnasium.registry if name.startswith("featuregym/") and "Acquisition" not in name]
pytestmark = pytest.mark.parametrize("env_id", IDS)


def paid(info):
    return info.get("hidden_score", info["score"])


def play(env, seed=0):
    """Insert random features; return the first score, the last, and the rewards."""
    rng = np.random.default_rng(seed)
    observation, info = env.reset(seed=seed)
    first, rewards, done = paid(info), [], False
    while not done:
        observation, reward, done, _, info = env.step(rng.choice(np.flatnonzero(observation["allowed"])))
        assert observation in env.observation_space
        rewards.append(reward)
    return first, paid(info), rewards


def test_gymnasiums_checker_has_no_complaint(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(env_id).unwrapped)


@pytest.mark.parametrize("seed", range(3))
def test_the_return_is_the_gain_in_score_less_the_cost(env_id, mixed, seed):
    env = gymnasium.make(env_id, X=mixed[0], y=mixed[1], cost=0.01, max_features=3)
    first, last, rewards = play(env, seed)
    assert first == env.unwrapped.trivial_score
    assert sum(rewards) == pytest.approx(last - first - 0.01 * len(rewards))
    assert len(rewards) == 3


def test_a_masked_action_costs_a_step_and_endless_ones_are_truncated(env_id):
    env = gymnasium.make(env_id)
    env.reset()
    before, *_, info = env.step(0)
    assert info["action_mask"].dtype == np.int8 and not env.unwrapped.action_masks()[0]
    for step in range(1, MAX_WASTED_STEPS + 1):
        after, reward, terminated, truncated, _ = env.step(0)
        assert data_equivalence(before, after) and reward == -0.001 and not terminated
        assert truncated == (step == MAX_WASTED_STEPS)


def test_a_set_is_scored_once_in_whatever_order_it_is_built(env_id):
    env = gymnasium.make(env_id)
    for actions in (0, 6), (6, 0):
        env.reset()
        for action in actions:
            env.step(action)
    assert env.unwrapped.n_evaluations == 3


def test_the_threshold_ends_an_episode(env_id):
    env = gymnasium.make(env_id, threshold=0.55 - 0.1 * ("Shortlist" in env_id))
    env.reset()
    assert env.step(6)[2]


def test_an_episode_starts_from_the_kept_features(env_id):
    env = gymnasium.make(env_id, keep=["proline"])
    observation, info = env.reset()
    assert observation["inserted"].tolist() == [0] * 12 + [1]
    assert info["score"] == env.unwrapped.evaluate([12]) > env.unwrapped.trivial_score


def test_a_pickled_environment_carries_on_the_same(env_id):
    env = gymnasium.make(env_id)
    env.reset(seed=0)
    env.step(0)
    copy = pickle.loads(pickle.dumps(env))
    assert data_equivalence(env.step(6), copy.step(6), exact=True)


def test_renders_text_and_a_picture(env_id, wine):
    X, y = wine[0].rename(columns={"alcohol": "$\\bad{$ \x1b[31m"}), wine[1]
    frames = {}
    for mode in "ansi", "rgb_array":
        env = gymnasium.make(env_id, X=X, y=y, render_mode=mode)
        env.reset()
        env.step(6)
        frames[mode] = env.render()
    assert "[x]    6 flavanoids" in frames["ansi"] and "\x1b" not in frames["ansi"]
    assert frames["rgb_array"].shape == (400, 800, 3) and frames["rgb_array"].std() > 10


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_async_workers_agree_with_sync_ones(env_id, context):
    results = []
    for options in (
        {"vectorization_mode": "sync"},
        {"vectorization_mode": "async", "vector_kwargs": {"context": context}},
    ):
        envs = gymnasium.make_vec(env_id, 2, **options)
        envs.reset(seed=0)
        results.append(envs.step(np.array([0, 6]))[:2])
        envs.close()
    assert data_equivalence(*results)


def test_gymnasium_finds_it_with_no_import(env_id, run_python):
    code = f"import gymnasium, sys; gymnasium.make('featuregym:{env_id}').reset(); print('torch' in sys.modules)"
    result = run_python("-W", "error", "-c", code)
    assert (result.stdout, result.stderr) == ("False\n", "")


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_keeps_to_its_budget_and_repeats_itself(env_id, agent):
    fronts = []
    for _ in range(2):
        env = gymnasium.make(env_id, max_features=3)
        fronts.append(fg.solve(env, agent, max_evaluations=17, random_state=0))
        assert env.unwrapped.n_evaluations == 17 or ("Shortlist" in env_id and 3 <= env.unwrapped.n_evaluations < 17)
    assert fronts[0].equals(fronts[1])
    assert (fronts[0].features.map(len) == fronts[0].n_features).all()


def test_a_generated_table_follows_the_seed_and_stays_put_for_solve(env_id):
    env = gymnasium.make(env_id, dataset="generated", n_features=9, max_features=2)
    first, second, again = env.reset(seed=5)[0], env.reset()[0], env.reset(seed=5)[0]
    assert data_equivalence(first, again) and not data_equivalence(first, second)
    sample = env.unwrapped.sample
    assert len(fg.solve(env, "tabular", 8, 0)) == 2 and env.unwrapped.sample is sample
    env.reset()
    assert not env.unwrapped.front.best()


@pytest.mark.parametrize("method", ["evaluate", "view", "observe", "allowed", "is_cached"])
def test_a_position_outside_the_table_is_refused_before_any_kernel_runs(env_id, method):
    task = gymnasium.make(env_id).unwrapped
    for position in -1, 13, 10**12, 1.5, np.nan, True, np.True_, "ash":
        with pytest.raises(fg.InputError, match="from 0 to 12"):
            getattr(task, method)([0, position])
    assert task.n_evaluations == 0 and not task.front.best()


def test_stopping_ends_an_episode_for_nothing_and_each_feature_has_its_price(env_id):
    env = gymnasium.make(env_id, stop=True, costs={"proline": 0.2}, cost=0.01)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)
    observation, first = env.reset()
    assert observation["prices"].tolist() == pytest.approx([0.01] * 12 + [0.2]) and first["action_mask"].shape == (14,)
    steps = [env.step(action) for action in (12, 0, 13)]
    assert sum(each[1] for each in steps) == pytest.approx(paid(steps[-1][-1]) - paid(first) - 0.21)
    assert [each[2] for each in steps] == [False, False, True] and steps[-1][1] == 0
    assert ("prices" in gymnasium.make(env_id).observation_space.spaces) == ("Shortlist" in env_id)


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_handles_stopping_and_prices_and_keeps_to_a_cap(env_id, agent):
    prices = np.where(np.arange(13) == 6, 0.5, 0.01 + np.arange(13) / 1000)
    env = gymnasium.make(env_id, stop=True, costs=prices, max_cost=0.04, max_features=4)
    front = fg.solve(env, agent, max_evaluations=24, random_state=0)
    assert (
        front.cost.max() <= 0.04 + 1e-9 and front.cost.is_monotonic_increasing and front.score.is_monotonic_increasing
    )
    assert front.score.max() > 0.5


@pytest.mark.parametrize("agent", ["learned", "linear", "ppo"])
def test_a_policy_made_for_other_descriptors_is_refused_by_name(env_id, agent):
    other = "ElementInsertion" if "Shortlist" in env_id else "Shortlist"
    with pytest.raises(fg.InputError, match=r"made for the descriptors .*Train one on"):
        fg.solve(gymnasium.make(env_id), SHIPPED / f"{agent}-{other}.fgp")
