"""The MDPs: one base environment, and a task in each other module."""

from featuregym.envs.base import SelectionEnv
from featuregym.envs.descriptors import DESCRIPTORS

__all__ = ["DESCRIPTORS", "SelectionEnv"]
