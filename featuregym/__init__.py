"""Find the few columns of a labelled table that matter, and show why.

Importing the package registers its Gymnasium environments. Every other name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from featuregym._base.errors import InputError as InputError
    from featuregym._base.errors import InputWarning as InputWarning
    from featuregym._base.errors import SearchWarning as SearchWarning
    from featuregym._base.monitor import Monitor as Monitor
    from featuregym.agents import solve as solve
    from featuregym.agents.policy import Policy as Policy
    from featuregym.agents.training import train_policy as train_policy
    from featuregym.data.bundled import load_dataset as load_dataset
    from featuregym.data.generators import make_cube as make_cube
    from featuregym.data.generators import make_look_ahead as make_look_ahead
    from featuregym.data.generators import make_table as make_table
    from featuregym.data.reading import read_table as read_table
    from featuregym.experiments.cross_validation import run_experiment as run_experiment
    from featuregym.lcs.ucs.classifier import UCSClassifier as UCSClassifier
    from featuregym.scoring.kmeans_scorer import score_metrics as score_metrics
    from featuregym.scoring.objectives import f_measure as f_measure
    from featuregym.selection.adaptive import AdaptiveClassifier as AdaptiveClassifier
    from featuregym.selection.agent_selector import AgentSelector as AgentSelector
    from featuregym.selection.feature_clusters import FeatureClusterSelector as FeatureClusterSelector
    from featuregym.selection.redml import EDML as EDML
    from featuregym.selection.redml import REDML as REDML
    from featuregym.selection.shortlist import ShortlistClassifier as ShortlistClassifier
    from featuregym.selection.shortlist import ShortlistRegressor as ShortlistRegressor
    from featuregym.storage import load as load
    from featuregym.storage import save as save

__version__ = "0.2.0"

_NAMES = {
    "_base.errors": ["InputError", "InputWarning", "SearchWarning"],
    "_base.monitor": ["Monitor"],
    "agents": ["solve"],
    "agents.policy": ["Policy"],
    "agents.training": ["train_policy"],
    "data.bundled": ["load_dataset"],
    "data.generators": ["make_cube", "make_look_ahead", "make_table"],
    "data.reading": ["read_table"],
    "experiments.cross_validation": ["run_experiment"],
    "lcs.ucs.classifier": ["UCSClassifier"],
    "scoring.kmeans_scorer": ["score_metrics"],
    "scoring.objectives": ["f_measure"],
    "selection.adaptive": ["AdaptiveClassifier"],
    "selection.agent_selector": ["AgentSelector"],
    "selection.feature_clusters": ["FeatureClusterSelector"],
    "selection.redml": ["EDML", "REDML"],
    "selection.shortlist": ["ShortlistClassifier", "ShortlistRegressor"],
    "storage": ["load", "save"],
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_MODULES)

_ENVIRONMENTS = {
    "ElementInsertion-v0": "element_insertion:ElementInsertionEnv",
    "ClusterChoice-v0": "cluster_choice:ClusterChoiceEnv",
    "FeatureSelection-v0": "feature_selection:FeatureSelectionEnv",
    "Shortlist-v0": "shortlist:ShortlistEnv",
    "Acquisition-v0": "acquisition.single:AcquisitionEnv",
}
_VECTOR_ENVIRONMENTS = {"Acquisition-v0": "featuregym.envs.acquisition.vector:AcquisitionVectorEnv"}

for _name, _entry_point in _ENVIRONMENTS.items():
    if f"featuregym/{_name}" not in gymnasium.registry:
        gymnasium.register(
            f"featuregym/{_name}", f"featuregym.envs.{_entry_point}", vector_entry_point=_VECTOR_ENVIRONMENTS.get(_name)
        )


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'featuregym' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"featuregym.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
