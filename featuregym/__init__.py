"""Find the few columns of a labelled table that matter, and show why.

Importing the package registers its Gymnasium environments. Every other name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from featuregym.agents import solve as solve
    from featuregym.agents.training import train_policy as train_policy
    from featuregym.clustering import f_measure as f_measure
    from featuregym.clustering import score_metrics as score_metrics
    from featuregym.data import load_dataset as load_dataset
    from featuregym.data import make_cube as make_cube
    from featuregym.data import make_table as make_table
    from featuregym.data import read_table as read_table
    from featuregym.experiments.cross_validation import run_experiment as run_experiment
    from featuregym.lcs.classifier import UCSClassifier as UCSClassifier
    from featuregym.selection.agent_selector import AgentSelector as AgentSelector
    from featuregym.selection.feature_clusters import FeatureClusterSelector as FeatureClusterSelector
    from featuregym.selection.redml import EDML as EDML
    from featuregym.selection.redml import REDML as REDML
    from featuregym.storage import load as load
    from featuregym.storage import save as save

__version__ = "0.1.0"

_NAMES = {
    "agents": ["solve"],
    "agents.training": ["train_policy"],
    "clustering": ["f_measure", "score_metrics"],
    "data": ["load_dataset", "make_cube", "make_table", "read_table"],
    "experiments.cross_validation": ["run_experiment"],
    "lcs.classifier": ["UCSClassifier"],
    "selection.agent_selector": ["AgentSelector"],
    "selection.feature_clusters": ["FeatureClusterSelector"],
    "selection.redml": ["EDML", "REDML"],
    "storage": ["load", "save"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)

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
