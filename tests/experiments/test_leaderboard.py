from featuregym.experiments.leaderboard import run_leaderboard, summarise_leaderboard


class FirstColumn:
    def search(self, env, rng):
        env.unwrapped.evaluate([0])


def test_a_users_agent_joins_the_board_and_regret_is_measured_from_exhaustive():
    tasks = {"featuregym/ElementInsertion-v0": {"n_features": 6, "max_features": 2}}
    board = run_leaderboard({"mine": FirstColumn(), "all": "exhaustive"}, tasks, budgets=[50], n_tables=4)
    mine, exhaustive = summarise_leaderboard(board).itertuples()
    assert exhaustive.regret == 0 < mine.regret and (mine.evaluations, exhaustive.evaluations) == (1, 21)
