"""A way from Gymnasium's vector environments to Stable-Baselines3's, which loads torch only when it is used."""

from importlib import import_module
from typing import Any

from gymnasium.vector import VectorEnv


def as_sb3(envs: VectorEnv) -> Any:
    """Return a vector environment in the form that Stable-Baselines3 takes, with masks and episode statistics.

    Parameters
    ----------
    envs : gymnasium.vector.VectorEnv
        From ``gymnasium.make_vec("featuregym/Acquisition-v0", n)``. Stable-Baselines3 starts a new episode in the step
        that ends one, so its autoreset mode is set to that.
    """
    import_module("featuregym.agents.sb3")  # It explains a missing extra.
    from featuregym.agents.sb3_vector import SB3VectorEnv

    return SB3VectorEnv(envs)
