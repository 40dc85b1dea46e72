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
from featuregym.agents import make_agent, sb3
from featuregym.agents.policy import SHIPPED, Policy
from featuregym.agents.training import N_VALIDATION_TABLES, TEST_SEEDS, VALIDATION_SEEDS, generated_task, play_episode

IDS = [name for name in gymnasium.registry if name.startswith("featuregym/")]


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
    tasks = [generated_task("ElementInsertion", VALIDATION_SEEDS + i) for i in range(N_VALIDATION_TABLES)]
    model = sb3.prepare(MaskablePPO(sb3.SharedPolicy, tasks[0]), stages[0].weights)

    def progress(choose):
        return np.mean([play_episode(task, choose) for task in tasks])

    assert policy.curve[0] == (0, progress(lambda o, mask: model.predict(o, None, None, True, mask)[0]))
    top = progress(lambda o, mask: np.argmax(np.where(mask, o["descriptors"].reshape(-1, 9)[:, 1], -1)))
    assert policy.heuristic == ("partial_relevance", top)


def test_ppo_learns_from_scratch_and_its_file_is_an_agent(tmp_path):
    policy = fg.train_policy("element-insertion", n_steps=1500)
    gains = []
    task = generated_task("ElementInsertion", 0)
    with sb3.repeatable(np.random.default_rng(0)):
        models = [sb3.prepare(MaskablePPO(sb3.SharedPolicy, task), weights) for weights in ({}, policy.weights)]
        for table in range(20):
            task.reset(seed=TEST_SEEDS + table)
            before, after = (
                play_episode(task, lambda o, mask, m=m: m.predict(o, action_masks=mask)[0]) for m in models
            )
            gains.append(after - before)
    assert np.mean(gains) > 2.1 * np.std(gains) / np.sqrt(20)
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
