"""The papers' grids, the runner behind them, and the leaderboard."""
