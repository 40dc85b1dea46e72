"""Each estimator as JSON and named arrays. These names are the file format: changing one needs a migration."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from featuregym._base.archive import NewerFile
from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.agents.acquiring.acquirer import Acquirer
from featuregym.agents.acquiring.embedding import MOST_KNOTS, Embedding, slot_starts
from featuregym.agents.acquiring.guide import Guide
from featuregym.agents.acquiring.network import Network
from featuregym.agents.acquiring.paths import Stopping
from featuregym.data.encoding import Encoder
from featuregym.data.plan import ReadingPlan
from featuregym.data.profile import Profile
from featuregym.data.schema import Schema
from featuregym.kernels.lanes import WIDTH
from featuregym.lcs.ucs.classifier import UCSClassifier
from featuregym.lcs.ucs.index import Conditions
from featuregym.lcs.ucs.levels import MAX_LEVELS, Levels
from featuregym.lcs.ucs.rule_model import RuleModel
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.selection.adaptive import AdaptiveClassifier
from featuregym.selection.agent_selector import AgentSelector
from featuregym.selection.decision import Decision
from featuregym.selection.feature_clusters import FeatureClusterSelector
from featuregym.selection.inputs import Inputs
from featuregym.selection.metric_model import MetricModel
from featuregym.selection.predictor import Predictor
from featuregym.selection.redml import EDML, REDML
from featuregym.selection.shortlist import ShortlistClassifier, ShortlistRegressor
from featuregym.storage.migrations import upgrade

Arrays = dict[str, np.ndarray]
Header = dict[str, Any]

_ENCODER = "starts", "category", "mean", "scale", "two_valued"
_PROFILE = "low", "high", "missing"
_INPUTS, _PREDICTOR = ("gaps", "crowded", "starts", "means"), ("linear", "blend", "scale")
_METRIC = "weights", "scales", "centroids"
_LEVELS = {"cuts": np.float64, "counts": np.int64, "is_text": np.bool_}
_CONDITIONS = {"features": np.int32, "masks": np.uint64, "lengths": np.int32}
_EMBEDDING = {"is_text": np.bool_, "counts": np.int64, "knots": np.float64, "z_scores": np.float64}
_GUIDE = "budget", "max_cost", "longest", "opening", "imitates"
_RULES = "labels", "numerosity", "support", "correct", "votes", "prior", "calibration", "head_starts"


def dump(model: Any, arrays: Arrays, prefix: str) -> Header:
    """Return a model's header, and add its arrays to `arrays` under names that start with `prefix`."""
    if type(model) is Pipeline:
        steps = [[name, dump(step, arrays, f"{prefix}{i}/")] for i, (name, step) in enumerate(model.steps)]
        return {"kind": "Pipeline", "steps": steps}
    kind = type(model).__name__
    if kind not in _KINDS or _KINDS[kind][0] != model.__class__:
        raise TypeError(f"Only {', '.join(_KINDS)}, pipelines of them, and policies can be saved; got {kind}.")
    check_is_fitted(model)
    if not all(isinstance(name, str | int | float) for name in model.schema_.names):
        raise TypeError("Only a model whose columns are named by text or numbers can be saved.")
    own = {f"profile/{name}": getattr(model.profile_, name) for name in _PROFILE}
    header = _KINDS[kind][1](model, own)
    arrays |= {prefix + name: array for name, array in own.items()}
    return header | {
        "kind": kind,
        "parameters": _plain_parameters(model),
        "columns": model.schema_.names,
        "categories": model.schema_.categories,
        "pools": model.schema_.pools,
        "case_matters": model.schema_.case_matters,
        "blank_sets": model.profile_.blank_sets,
        "plan": model.profile_.plan and asdict(model.profile_.plan),
        "output": getattr(model, "_sklearn_output_config", {}).get("transform"),
    }


def restore(header: Header, arrays: Arrays, prefix: str, version: int) -> Any:
    """Undo `dump`."""
    if header["kind"] == "Pipeline":
        return Pipeline(
            [(name, restore(step, arrays, f"{prefix}{i}/", version)) for i, (name, step) in enumerate(header["steps"])]
        )
    if header["kind"] not in _KINDS:
        raise NewerFile(f"a model of the kind {header['kind']!r}")
    kind, _, fill = _KINDS[header["kind"]]
    # A parameter that the file lacks is younger than the file, and takes its default.
    if strangers := header["parameters"].keys() - kind().get_params(deep=False).keys():
        raise NewerFile(f"parameters that this release's {header['kind']} lacks ({listing(sorted(strangers))})")
    model, names = kind(**header["parameters"]), tuple(header["columns"])
    own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
    upgrade(header, own, version)
    categories, pools = ({int(j): tuple(each) for j, each in header[key].items()} for key in ("categories", "pools"))
    model.schema_ = Schema(names, categories, pools, header["case_matters"])
    _require([len(categories[j]) == len(pools[j]) > max(pools[j]) and min(pools[j]) >= 0 for j in pools])
    ranges = {name: own[f"profile/{name}"].reshape(len(names)) for name in _PROFILE}
    plan = header["plan"] and ReadingPlan(**header["plan"])
    model.profile_ = Profile(**ranges, blank_sets=list(map(tuple, header["blank_sets"])), plan=plan)
    model.n_features_in_ = len(names)
    if all(isinstance(name, str) for name in names):
        model.feature_names_in_ = np.array(names, dtype=object)
    if isinstance(costs := getattr(model, "costs", None), dict):  # JSON's keys are always text.
        model.costs = {name: costs[str(name)] for name in names if str(name) in costs}
    fill(model, header, own)
    return model.set_output(transform=header["output"]) if header["output"] else model


def _plain_parameters(model: Any) -> Header:
    def to_plain(value: Any) -> Any:
        if isinstance(value, np.generic | np.ndarray | pd.Index):
            return value.tolist()
        if isinstance(value, pd.Series):
            return value.tolist() if isinstance(value.index, pd.RangeIndex) or value.dtype == bool else value.to_dict()
        if isinstance(value, set | frozenset | range):
            return sorted(value, key=str)
        raise TypeError

    plain = {}
    for name, value in model.get_params(deep=False).items():
        try:
            plain[name] = json.loads(json.dumps(value, default=to_plain))
        except TypeError:  # An object cannot be stored without storing code, so it gives way to the default.
            continue
    return plain


def _dump_frame(frame: pd.DataFrame) -> Header:
    return frame.map(lambda cell: cell.tolist() if isinstance(cell, np.ndarray) else cell).to_dict("list")


def _restore_frame(columns: Header, weights: Callable[[list], Any] = tuple) -> pd.DataFrame:
    as_stored: dict[str, Callable[[Any], Any]] = {"features": tuple, "weights": weights}
    rows = zip(
        *(map(as_stored[name], cells) if name in as_stored else cells for name, cells in columns.items()), strict=True
    )
    return pd.DataFrame(list(rows), columns=list(columns))


def _dump_values(values: np.ndarray) -> Header:
    if not all(isinstance(value, str | int | float) for value in values.tolist()):
        raise TypeError("Only a model whose classes are text or numbers can be saved.")
    return {"values": values.tolist(), "dtype": values.dtype.str}


def _restore_values(stored: Header) -> np.ndarray:
    return np.array(stored["values"], stored["dtype"])


def _require(*conditions: Any) -> None:
    """The kernels do not check their bounds, so what a file tells them must be checked here."""
    if not all(np.all(condition) for condition in conditions):
        raise InputError("its arrays do not fit together")


def _dump_metric(model: Any, arrays: Arrays) -> Header:
    arrays |= {f"encoder/{name}": getattr(model.model_.encoder, name) for name in _ENCODER}
    arrays |= {name: getattr(model.model_, name) for name in _METRIC}
    return {
        "features": model.model_.features,
        "score": model.score_,
        "cluster_classes": _dump_values(model.cluster_classes_),
        "front": _dump_frame(model.front_),
        "history": _dump_frame(model.history_),
        "n_evaluations": model.n_evaluations_,
    }


def _restore_metric(model: Any, header: Header, arrays: Arrays) -> None:
    encoder = Encoder(**{name: arrays[f"encoder/{name}"] for name in _ENCODER})
    metric = {name: arrays[name] for name in _METRIC}
    model.model_ = MetricModel(encoder, tuple(header["features"]), score=header["score"], **metric)
    model.score_, model.n_evaluations_ = header["score"], header["n_evaluations"]
    if isinstance(model, REDML):
        model.agent_ = None
    model.cluster_classes_ = _restore_values(header["cluster_classes"])
    model.front_, model.history_ = _restore_frame(header["front"]), _restore_frame(header["history"], np.array)
    _require(len(encoder.starts) == model.n_features_in_ + 1, len(model.cluster_classes_) == len(metric["centroids"]))
    _require(np.diff([-1, *header["features"], model.n_features_in_]) > 0)
    model.model_.predict(np.zeros((1, len(header["features"]))))


def _dump_rules(model: Any, arrays: Arrays) -> Header:
    arrays |= {f"levels/{name}": getattr(model.model_.levels, name) for name in _LEVELS}
    for part in "rules", "compact":
        rules = getattr(model.model_, part)
        arrays |= {f"{part}/{name}": getattr(rules.conditions, name) for name in _CONDITIONS}
        arrays |= {f"{part}/{name}": getattr(rules, name) for name in _RULES}
    return {"features": model.model_.features, "classes": _dump_values(model.classes_)}


def _restore_rules(model: Any, header: Header, arrays: Arrays) -> None:
    def typed(folder: str, kinds: dict[str, Any]) -> Arrays:
        return {name: np.array(arrays[f"{folder}/{name}"], kind, order="C") for name, kind in kinds.items()}

    model.classes_, features = _restore_values(header["classes"]), tuple(header["features"])
    levels, n = Levels(**typed("levels", _LEVELS)), len(features)
    _require(levels.cuts.shape == (n, 64), levels.counts.shape == levels.is_text.shape == (n,))
    _require(levels.counts >= 1, levels.counts <= MAX_LEVELS, np.diff([-1, *features, model.n_features_in_]) > 0)
    _require(np.isposinf(levels.cuts) | (np.arange(64) < levels.counts[:, None] - 1))
    _require(levels.is_text == np.isin(features, list(model.schema_.categories)))
    parts = []
    for part in "rules", "compact":
        conditions = Conditions(**typed(part, _CONDITIONS))
        rules = RuleSet(levels.counts, conditions, **{name: arrays[f"{part}/{name}"] for name in _RULES})
        shape = len(rules), conditions.features.shape[1]
        _require(conditions.features.shape == conditions.masks.shape == shape, conditions.lengths.shape == shape[:1])
        _require(conditions.features >= 0, conditions.features < n, conditions.lengths <= shape[1])
        _require(rules.prior.shape == model.classes_.shape, rules.labels >= 0, rules.labels < len(model.classes_))
        _require(rules.calibration.shape == (3,), rules.head_starts.shape in ((0,), rules.prior.shape))
        parts.append(rules)
    model.model_ = RuleModel(features, levels, *parts)


def _dump_columns(model: Any, arrays: Arrays) -> Header:
    optional = {name: getattr(model, f"{name}_", None) for name in ("support", "labels", "dissimilarity")}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    score = getattr(model, "score_", None)
    return {"front": _dump_frame(model.front_), "n_evaluations": model.n_evaluations_, "score": score}


def _restore_columns(model: Any, header: Header, arrays: Arrays) -> None:
    model.support_, model.front_ = arrays["support"], _restore_frame(header["front"])
    model.n_evaluations_ = header["n_evaluations"]
    _require(model.support_.shape == (model.n_features_in_,))
    if isinstance(model, FeatureClusterSelector):
        model.labels_, model.dissimilarity_ = arrays["labels"], arrays.get("dissimilarity")
    else:
        model.score_ = header["score"]


def _dump_shortlist(model: Any, arrays: Arrays) -> Header:
    predictor = model.predictor_
    arrays |= {f"encoder/{name}": getattr(predictor.inputs.encoder, name) for name in _ENCODER}
    arrays |= {f"inputs/{name}": getattr(predictor.inputs, name) for name in _INPUTS}
    arrays |= {name: getattr(predictor, name) for name in _PREDICTOR} | {"ranking": model.ranking_}
    header = _dump_columns(model, arrays) | {"trees": predictor.trees}
    if isinstance(model, ShortlistClassifier):
        header |= {"classes": _dump_values(model.classes_), "decision": model.decision_}
    return header


def _restore_shortlist(model: Any, header: Header, arrays: Arrays) -> None:
    _restore_columns(model, header, arrays)
    encoder = Encoder(**{name: arrays[f"encoder/{name}"] for name in _ENCODER})
    inputs = Inputs(encoder, **{name: arrays[f"inputs/{name}"] for name in _INPUTS})
    model.predictor_ = Predictor(inputs, trees=header["trees"], **{name: arrays[name] for name in _PREDICTOR})
    model.ranking_ = arrays["ranking"].reshape(model.n_features_in_)
    if isinstance(model, ShortlistClassifier):
        model.classes_, model.decision_ = _restore_values(header["classes"]), Decision(*header["decision"])
    outputs = model.predictor_.predict(np.zeros((1, model.support_.sum())))
    _require(outputs.size == len(getattr(model, "classes_", [0])))


def _dump_adaptive(model: Any, arrays: Arrays) -> Header:
    guide, stopping, answer, scale = model.acquirer_
    arrays |= {f"embedding/{name}": getattr(answer.embedding, name) for name in _EMBEDDING}
    arrays |= {"guide": guide.network.weights, "answer": answer.weights, "shares": guide.shares}
    arrays |= {"support": model.support_, "prices": model.prices_, "stopping": np.array([*stopping, scale])}
    return {
        "classes": _dump_values(model.classes_),
        "decision": model.decision_,
        "front": _dump_frame(model.front_),
        "width": answer.width,
        "guide": {name: getattr(guide, name) for name in _GUIDE},
    }


def _restore_adaptive(model: Any, header: Header, arrays: Arrays) -> None:
    model.classes_, model.decision_ = _restore_values(header["classes"]), Decision(*header["decision"])
    model.front_, k, width = _restore_frame(header["front"]), len(model.classes_), int(header["width"])
    model.support_, model.prices_ = (arrays[name].reshape(model.n_features_in_) for name in ("support", "prices"))
    parts: Arrays = {name: np.array(arrays[f"embedding/{name}"], kind, order="C") for name, kind in _EMBEDDING.items()}
    embedding, n = Embedding(**parts, starts=slot_starts(parts["is_text"], parts["counts"])), model.support_.sum()
    _require(embedding.knots.shape == embedding.z_scores.shape == (n, MOST_KNOTS), embedding.counts.shape == (n,))
    _require(embedding.is_text == np.isin(np.flatnonzero(model.support_), list(model.schema_.categories)))
    _require(
        np.where(embedding.is_text, embedding.counts >= 0, (embedding.counts >= 2) & (embedding.counts <= MOST_KNOTS))
    )
    is_used = (np.arange(1, MOST_KNOTS) < embedding.counts[:, None]) & ~embedding.is_text[:, None]
    _require(np.isfinite(embedding.knots), np.diff(embedding.knots / 2)[is_used] > 0, width > 0, width % WIDTH == 0)
    reader, answer = (
        Network(embedding, width, k + n, np.array(arrays[name], np.float32).ravel()) for name in ("guide", "answer")
    )
    settings, (*stopping, scale) = (
        header["guide"] | {"opening": tuple(header["guide"]["opening"])},
        arrays["stopping"].tolist(),
    )
    guide = Guide(reader, model.prices_[model.support_], arrays["shares"].reshape(k), **settings)
    model.acquirer_ = Acquirer(guide, Stopping(*stopping), answer, scale)
    _require(0 < guide.longest <= n)
    model.next_feature({}), model.probabilities({})


_KINDS: dict[str, tuple[Any, Callable[..., Header], Callable[..., None]]] = {
    "REDML": (REDML, _dump_metric, _restore_metric),
    "EDML": (EDML, _dump_metric, _restore_metric),
    "UCSClassifier": (UCSClassifier, _dump_rules, _restore_rules),
    "FeatureClusterSelector": (FeatureClusterSelector, _dump_columns, _restore_columns),
    "AgentSelector": (AgentSelector, _dump_columns, _restore_columns),
    "ShortlistClassifier": (ShortlistClassifier, _dump_shortlist, _restore_shortlist),
    "AdaptiveClassifier": (AdaptiveClassifier, _dump_adaptive, _restore_adaptive),
    "ShortlistRegressor": (ShortlistRegressor, _dump_shortlist, _restore_shortlist),
}
