from itertools import combinations

import gymnasium
import pytest

import featuregym as fg
from featuregym.agents import AGENTS
from featuregym.agents.tabular import TabularAgent


@pytest.fixture
def small(wine):
    X, y = wine
    return lambda: gymnasium.make("featuregym/ElementInsertion-v0", X=X.iloc[:, :7], y=y, max_features=3)


def test_exhaustive_finds_the_brute_force_front(small):
    task = small().unwrapped
    best = [max(map(task.evaluate, combinations(range(7), size))) for size in (1, 2, 3)]
    assert fg.solve(small(), "exhaustive").score.tolist() == best


@pytest.mark.parametrize("seed", range(5))
def test_tabular_converges_to_the_return_that_exhaustive_finds(small, seed):
    env, agent = small(), TabularAgent()
    best = fg.solve(small(), "exhaustive").score.iloc[-1] - env.unwrapped.trivial_score - 3 * 0.001
    fg.solve(env, agent, max_evaluations=10_000, random_state=seed)
    observation, _ = env.reset()
    total, done = 0.0, False
    while not done:
        observation, reward, done, *_ = env.step(agent.predict(observation)[0])
        total += reward
    assert total == pytest.approx(best)


def test_greedy_adds_the_best_feature_at_each_step(small):
    env = small()
    front = fg.solve(env, "greedy")
    assert env.unwrapped.n_evaluations == 7 + 6 + 5
    assert set(front.features[0]) < set(front.features[1]) < set(front.features[2])


@pytest.mark.parametrize("agent", AGENTS)
def test_an_agent_stops_when_nothing_is_left_to_try(wine, agent):
    env = gymnasium.make("featuregym/ElementInsertion-v0", X=wine[0].iloc[:, :2], y=wine[1])
    assert len(fg.solve(env, agent, max_evaluations=10**6, random_state=0)) == 2
    assert env.unwrapped.n_evaluations == 3


def test_users_agents_are_accepted_and_held_to_the_budget(small):
    class Searcher:
        def search(self, env, rng):
            for pair in combinations(range(7), 2):
                env.unwrapped.evaluate(pair)

    class Stubborn:
        def predict(self, observation):
            return 0

    for agent in Searcher(), Stubborn():
        env = small()
        fg.solve(env, agent, max_evaluations=9, random_state=0)
        assert env.unwrapped.n_evaluations == 9


def test_a_misspelt_agent_gets_a_suggestion(small):
    with pytest.raises(ValueError, match="Did you mean 'greedy'"):
        fg.solve(small(), "gredy")


def test_a_hopeless_exhaustive_search_is_refused():
    with pytest.raises(ValueError, match="limit"):
        fg.solve(gymnasium.make("featuregym/ElementInsertion-v0", dataset="sonar"), "exhaustive")
