"""Learners play the environment that they are given, and a user's model is played as it was trained."""

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from typer.testing import CliRunner

import featuregym as fg
from featuregym.agents import Alone, load_model, make_agent, sb3
from featuregym.agents.episodes import play_episode
from featuregym.cli import app

ID, ASH = "featuregym/Shortlist-v0", 2


class LovesAsh(gymnasium.Wrapper):
    """Pays for a column that tells little, and for nothing else."""

    n_steps = 0

    def step(self, action):
        observation, _, *rest = self.env.step(action)
        self.n_steps += 1
        return observation, float(action == ASH), *rest


@pytest.mark.parametrize("name", ["tabular", "linear", "ppo", "dqn"])
def test_a_wrappers_reward_changes_what_a_search_learns(name):
    learned = []
    for wrap in LovesAsh, gymnasium.Wrapper:
        fg.solve(wrap(gymnasium.make(ID, max_features=3)), agent := make_agent(name), 100, 0)
        learned.append(repr(agent.q if name == "tabular" else agent.weights))
    assert learned[0] != learned[1]


@pytest.mark.parametrize(("name", "n_steps"), [("linear", 600), ("ppo", 3000), ("dqn", 2500), ("learned", 1500)])
def test_training_follows_a_wrappers_reward(name, n_steps):
    X, y = fg.load_dataset("wine")
    env = LovesAsh(gymnasium.make(ID, X=X.iloc[:, :4], y=y, max_features=1))
    policy = fg.train_policy(env, name, n_steps)
    assert env.n_steps and play_episode(env, make_agent(policy).player(env)).features == (ASH,)


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_settings_callbacks_and_tensorboard_reach_the_algorithm(name, tmp_path):
    rates = set()

    def callback(local, _):
        rates.add(local["self"].learning_rate)
        return True

    settings = {"learning_rate": 3e-4, "callback": callback}
    fg.train_policy(gymnasium.make(ID), name, 600, tensorboard_log=str(tmp_path / "a"), **settings)
    fg.solve(gymnasium.make(ID), name, 200, 0, tensorboard_log=str(tmp_path / "b"), **settings)
    fg.REDML(2, agent=make_agent(name, learning_share=0.6, **settings | {"learning_rate": 1e-5})).fit(*fg.make_cube(0))
    assert rates == {3e-4, 1e-5} and len(list(tmp_path.glob("[ab]/*/events*"))) == 2
    with pytest.raises(fg.InputError, match="Did you mean 'learning_rate'"):
        fg.train_policy(gymnasium.make(ID), name, 10, learnig_rate=1)


def test_the_command_trains_on_a_users_environment_and_tables(tmp_path, monkeypatch):
    (tmp_path / "mylab.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('mylab/Short-v0', 'featuregym.envs.shortlist:ShortlistEnv', kwargs={'max_features': 2})"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = [
        "--agent",
        "linear",
        "--steps",
        "60",
        "--dataset",
        "glass",
        "--set",
        "gamma=0.5",
        "--env",
        "cost=0.01",
        "--out",
    ]
    result = CliRunner().invoke(app, ["train", "mylab:mylab/Short-v0", *options, str(tmp_path / "p.fgp")])
    assert result.exit_code == 0 and fg.load(tmp_path / "p.fgp").measure == "return"


def own_episode(model, vector):
    """Play as Stable-Baselines3's documentation does."""
    observation, state, start, actions = vector.reset(), None, np.ones(1, bool), []
    while not (actions and start[0]):
        action, state = model.predict(observation, state, start, deterministic=True)
        observation, _, start, _ = vector.step(action)
        actions.append(int(action[0]))
    return actions


@pytest.mark.parametrize("kind", [PPO, RecurrentPPO])
def test_a_model_is_played_with_its_scaling_and_its_memory_also_from_its_file(kind, tmp_path):
    def make():
        return gymnasium.make("featuregym/ElementInsertion-v0", max_features=6)

    vector = VecNormalize(DummyVecEnv([make]), norm_obs_keys=["descriptors", "score"])
    network = "MultiInputPolicy" if kind is PPO else "MultiInputLstmPolicy"
    model = kind(network, vector, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(32)
    vector.training = False
    model.save(path := tmp_path / "m.zip")
    vector.save(statistics := tmp_path / "m.pkl")
    expected = own_episode(model, vector)
    for agent in make_agent(model), load_model(path, True, statistics):
        env, actions = make(), []
        play_episode(
            gymnasium.wrappers.TransformAction(env, lambda a, k=actions: k.append(a) or a, None), agent.player(env)
        )
        assert actions == expected
        assert fg.solve(make(), agent, 20, 1).equals(fg.solve(make(), agent, 20, 1))
    with pytest.raises(fg.InputError, match="trained with VecNormalize"):
        load_model(path, allow_pickle=True)


def test_the_shared_network_plays_any_width_and_its_file_needs_trust(tmp_path):
    model = MaskablePPO(sb3.SharedPolicy, gymnasium.make(ID), n_steps=16, batch_size=16, seed=0).learn(16)
    model.save(path := tmp_path / "m.zip")
    as_weights = fg.Policy("ppo", "", sb3.weights_of(model), descriptors=gymnasium.make(ID).unwrapped.descriptor_names)
    entrants = [Alone(each) for each in (model, load_model(path, allow_pickle=True), as_weights)]
    for entrant in entrants:
        fg.solve(gymnasium.make(ID, dataset="sonar"), entrant)
    assert len({entrant.answer for entrant in entrants}) == 1
    with pytest.raises(fg.InputError, match="other descriptors"):
        fg.solve(gymnasium.make("featuregym/ElementInsertion-v0"), model)
    command = ["shortlist", "glass", "--agent", str(path), "--folds", "2", "--json"]
    refused, trusted = (CliRunner().invoke(app, command + more) for more in ([], ["--allow-pickle"]))
    assert (refused.exit_code, trusted.exit_code) == (2, 0) and "can run any code" in refused.stderr


def test_a_wrapper_that_an_agent_cannot_read_is_refused():
    class Reversed(gymnasium.ActionWrapper):
        def action(self, action):
            return 13 - action

        def action_masks(self):
            return self.unwrapped.action_masks()[::-1]

    for agent in "linear", "ppo", Alone("greedy"), Alone("learned"):
        with pytest.raises(fg.InputError, match="renumbers the actions"):
            fg.solve(Reversed(gymnasium.make(ID)), agent, 20)
    assert len(fg.solve(Reversed(gymnasium.make(ID, max_features=2)), "tabular", 20, 0)) == 2
    with pytest.raises(fg.InputError, match="changes its layout"):
        fg.solve(gymnasium.wrappers.FrameStackObservation(gymnasium.make(ID), 2), "ppo", 25)


@pytest.mark.parametrize("option", ["--set=gamma=abc", "--set=monitor=1", "--env=threshold=high", "--set=gamma"])
def test_a_bad_setting_gets_a_message(option, tmp_path):
    command = ["train", "ElementInsertion", "--steps", "30", "--dataset", "wine", option, "--out", str(tmp_path / "p")]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 2 and option.split("=")[1] in result.stderr
