import gymnasium
import pytest
from scipy.stats import ttest_rel

from featuregym.envs.shortlist import ShortlistEnv
from featuregym.experiments.leaderboard import run_leaderboard, summarise_leaderboard


class FirstColumn:
    def search(self, env, rng):
        env.unwrapped.evaluate([0])


def test_a_users_agent_joins_the_board_and_regret_is_measured_from_exhaustive():
    tasks = {"featuregym/ElementInsertion-v0": {"n_features": 6, "max_features": 2}}
    board = run_leaderboard({"mine": FirstColumn(), "all": "exhaustive"}, tasks, budgets=[50], n_tables=4)
    mine, exhaustive = summarise_leaderboard(board).itertuples()
    assert exhaustive.regret == 0 < mine.regret and (mine.evaluations, exhaustive.evaluations) == (1, 21)


def test_a_users_environment_tables_and_wrappers_reach_the_workers(wine):
    class Mine(ShortlistEnv):
        pass

    def one_step(env):
        return gymnasium.wrappers.TimeLimit(env, 1)

    gymnasium.register("mylab/Board-v0", Mine, kwargs={"dataset": "glass", "max_features": 3})
    tasks = {"mylab/Board-v0": {}, "own": {"id": "mylab/Board-v0", "X": wine[0], "y": wine[1], "wrappers": [one_step]}}
    settings = {"budgets": [40], "n_tables": 3, "n_seeds": 2, "with_baselines": True}
    one, two = (run_leaderboard({"learned": "learned"}, tasks, n_jobs=n, **settings) for n in (1, 2))
    assert one.filter(regex="score|return").equals(two.filter(regex="score|return")) and one.regret.min() >= 0
    assert {"greedy", "learned alone", "top vote"} < set(one.agent)
    assert set(one.query("environment == 'own' and agent == 'learned alone'").evaluations) == {1}

    by_table = one.query("environment == 'own'").pivot_table("test_score", "table", "agent")
    paired = ttest_rel(by_table["top information"], by_table["greedy"]).confidence_interval()
    row = summarise_leaderboard(one).query("environment == 'own' and agent == 'top information'").iloc[0]
    assert row.test_score_lead + row.test_score_lead_margin == pytest.approx(paired.high)


def test_an_answer_over_the_cap_is_refused():
    cheat = FirstColumn()
    cheat.answer = tuple(range(5))
    with pytest.raises(ValueError, match="over max_features"):
        run_leaderboard({"cheat": cheat}, {"featuregym/Shortlist-v0": {"max_features": 2}}, [5], 1, False)
