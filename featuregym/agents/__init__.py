"""Learning agents and search baselines. Each runs on every environment."""

from featuregym.agents.solving import AGENTS, Agent, make_agent, solve

__all__ = ["AGENTS", "Agent", "make_agent", "solve"]
