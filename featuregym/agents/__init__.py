"""Learning agents and search baselines. Each runs on every environment."""

from featuregym.agents.episodes import TopDescriptor
from featuregym.agents.player import load_model
from featuregym.agents.solving import AGENTS, Agent, Alone, make_agent, solve
from featuregym.agents.training import validate_agents
from featuregym.agents.vector import as_sb3

__all__ = [
    "AGENTS",
    "Agent",
    "Alone",
    "TopDescriptor",
    "as_sb3",
    "load_model",
    "make_agent",
    "solve",
    "validate_agents",
]
