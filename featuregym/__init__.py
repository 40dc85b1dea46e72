"""Find the few columns of a labelled table that matter, and show why.

Importing the package registers its Gymnasium environments. Every other name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from featuregym.agents import solve
    from featuregym.agents.training import train_policy
    from featuregym.clustering import f_measure, score_metrics
    from featuregym.data import load_dataset, make_cube, make_table, read_table
    from featuregym.lcs.classifier import UCSClassifier
    from featuregym.selection.agent_selector import AgentSelector
    from featuregym.selection.feature_clusters import FeatureClusterSelector
    from featuregym.selection.redml import EDML, REDML

__version__ = "0.1.0"
__all__ = [
    "EDML",
    "REDML",
    "AgentSelector",
    "FeatureClusterSelector",
    "UCSClassifier",
    "f_measure",
    "load_dataset",
    "make_cube",
    "make_table",
    "read_table",
    "score_metrics",
    "solve",
    "train_policy",
]

_MODULES = {
    "AgentSelector": "selection.agent_selector",
    "EDML": "selection.redml",
    "REDML": "selection.redml",
    "FeatureClusterSelector": "selection.feature_clusters",
    "UCSClassifier": "lcs.classifier",
    "f_measure": "clustering",
    "load_dataset": "data",
    "make_cube": "data",
    "make_table": "data",
    "read_table": "data",
    "score_metrics": "clustering",
    "solve": "agents",
    "train_policy": "agents.training",
}
_ENVIRONMENTS = {
    "ElementInsertion-v0": "element_insertion:ElementInsertionEnv",
    "ClusterChoice-v0": "cluster_choice:ClusterChoiceEnv",
    "FeatureSelection-v0": "feature_selection:FeatureSelectionEnv",
}

for _name, _entry_point in _ENVIRONMENTS.items():
    if f"featuregym/{_name}" not in gymnasium.registry:
        gymnasium.register(f"featuregym/{_name}", entry_point=f"featuregym.envs.{_entry_point}")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'featuregym' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"featuregym.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
