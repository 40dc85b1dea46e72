import random
import sys
import warnings

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env

import featuregym as fg
from featuregym.agents import Alone, TopDescriptor, make_agent, sb3, validate_agents
from featuregym.agents.episodes import play_episode
from featuregym.agents.policy import SHIPPED, Policy
from featuregym.agents.training.tasks import TEST_SEEDS, VALIDATION_SEEDS

IDS = [name for name in gymnasium.registry if name.startswith("featuregym/") and "Acquisition" not in name]


@pytest.mark.parametrize("agent", ["linear", "ppo"])
def test_a_learner_gets_near_the_exhaustive_optimum_with_a_fortieth_of_the_evaluations(agent):
    regrets = []
    for table in range(5):
        env = gymnasium.make(IDS[0], dataset="generated", objective="ari", max_features=3)
        env.reset(seed=TEST_SEEDS + table)
        found = fg.solve(env, agent, 58, table).score.mean()
        regrets.append(fg.solve(env, "exhaustive").score.mean() - found)
    assert np.mean(regrets) < 0.01


def test_the_curve_takes_the_best_action_from_its_first_point_and_has_the_heuristic_beside_it():
    stages = []
    policy = fg.train_policy(n_steps=1, on_checkpoint=stages.append)
    env = gymnasium.make(IDS[0], dataset="generated", max_features=6, objective="ari")
    model = MaskablePPO(sb3.SharedPolicy, env)
    sb3.load_weights(model.policy, stages[0].weights)

    def progress(choose):
        seeds = range(VALIDATION_SEEDS, VALIDATION_SEEDS + 20)
        return np.mean([env.reset(seed=seed) and play_episode(env, choose).progress for seed in seeds])

    best_action = progress(lambda o: model.predict(o, None, None, True, o["allowed"] > 0)[0])
    assert policy.curve[0] == (0, pytest.approx(best_action))
    top = progress(lambda o: np.argmax(np.where(o["allowed"], o["descriptors"].reshape(-1, 9)[:, 1], -1)))
    assert policy.heuristic == ("partial_relevance", pytest.approx(top))
    assert validate_agents("ElementInsertion", {"top": TopDescriptor("partial_relevance")}) == {
        "top": pytest.approx(top)
    }


@pytest.mark.parametrize("agent", ["ppo", "dqn", "learned"])
def test_a_learner_learns_from_scratch_and_its_file_is_an_agent(tmp_path, agent):
    policy = fg.train_policy("element-insertion", agent, n_steps=1500)
    assert policy.curve[-1][1] > 0.38  # Random features reach 0.15, and the best heuristic 0.45.
    policy.save(tmp_path / "p.fgp")
    assert Policy.load(tmp_path / "p.fgp").curve == policy.curve
    assert len(fg.solve(gymnasium.make(IDS[0], dataset="sonar"), str(tmp_path / "p.fgp"), 30, 0)) == 10


@pytest.mark.parametrize("name", ["linear", "ppo", "dqn"])
def test_an_agent_keeps_learning_across_tables_of_any_width(name):
    agent, seen = make_agent(name), []
    for dataset in "wine", "sonar":
        fg.solve(gymnasium.make(IDS[0], dataset=dataset), agent, 100, 0)
        weights = [agent.weights] if name == "linear" else agent.weights.values()
        seen.append(np.concatenate([each.ravel() for each in weights]))
    assert seen[0].shape == seen[1].shape and (seen[0] != seen[1]).any()


@pytest.mark.parametrize("name", ["linear", "ppo", "dqn"])
def test_2000_features_work_and_global_generators_are_left_alone(name):
    X = np.random.default_rng(0).normal(size=(100, 2000))

    def states():
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()  # noqa: NPY002

    before = states()
    model = fg.REDML(2, agent=name, n_generations=3, random_state=0).fit(X, X[:, 1500] > 0)
    np.testing.assert_equal(states(), before)
    assert name == "dqn" or model.get_support()[1500]


@pytest.mark.parametrize("env_id", IDS)
def test_stock_ppo_trains_with_no_wrapper_and_then_serves_as_an_agent(env_id):
    env = gymnasium.make(env_id, max_features=3)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)
    with sb3.repeatable(np.random.default_rng(0)):
        model = PPO("MultiInputPolicy", env, n_steps=16, batch_size=16, n_epochs=1).learn(16)
    assert fg.solve(gymnasium.make(env_id, max_features=3), model, 9, 0).n_features.tolist() == [1, 2, 3]


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    monkeypatch.delitem(sys.modules, "featuregym.agents.sb3")
    with pytest.raises(ImportError, match=r"pip install 'featuregym\[sb3\]'"):
        make_agent("ppo")


def test_shipped_policies_are_small_and_training_reproduces_the_linear_one():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 1_000_000
    shipped, again = fg.load(SHIPPED / "linear-ElementInsertion.fgp"), fg.train_policy(agent="linear")
    # Another processor may round differently, and then takes another path to nearly the same weights.
    assert np.corrcoef(shipped.weights["weights"], again.weights["weights"])[0, 1] > 0.95


def test_the_released_ppo_policy_still_chooses_as_it_did_and_never_stops():
    env = gymnasium.make(IDS[0], dataset="sonar", max_features=5, stop=True)
    fg.solve(env, alone := Alone(SHIPPED / "ppo-ElementInsertion.fgp"))
    assert alone.answer == (3, 10, 36, 48, 51)


def test_the_shipped_agent_earns_more_on_hidden_rows_than_greedy_search_without_torch(run_python):
    code = """if True:
        import gymnasium, sys, featuregym.agents as agents
        env = gymnasium.make("featuregym/Shortlist-v0", dataset="generated", costs="random")
        earned = agents.validate_agents(env, {"learned": "learned", "greedy": "greedy"})
        print(earned["learned"] > earned["greedy"] + 0.005, "torch" in sys.modules)
    """
    assert run_python("-c", code).stdout == "True False\n"
