"""From a table to rules that can be applied to new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.table import Table
from featuregym.lcs.ucs.compaction import compact
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.training import Examples, UCSSettings, train
from featuregym.scoring.entropies import Entropies

# A GA cannot find the few useful columns among thousands by chance, and matching costs time for each.
MAX_RULE_FEATURES = 200
_SCREENING_ROWS = 2000
_BEST_ODDS = 20


@dataclass(frozen=True)
class RuleModel:
    """Rules over some of a table's `features`, strongest first, and the `compact` few that could replace them."""

    features: tuple[int, ...]
    levels: Levels
    rules: RuleSet
    compact: RuleSet

    @cached_property
    def used(self) -> np.ndarray:
        """The places among `features` of those that some rule reads."""
        features, _, lengths = self.rules.conditions
        return np.unique(features[np.arange(features.shape[1]) < lengths[:, None]])

    def rows(self, values: np.ndarray) -> np.ndarray:
        """Return levels for the rules to match, given the values of the `used` features."""
        if len(self.used) == len(self.features):
            return self.levels.of(values)
        rows = np.zeros((len(values), len(self.features)), np.uint8)
        rows[:, self.used] = self.levels.take(self.used).of(values)
        return rows

    def compacted(self) -> "RuleModel":
        return replace(self, rules=self.compact)


def fit_rules(table: Table, settings: UCSSettings, rng: np.random.Generator, monitor: Monitor) -> RuleModel:
    """Learn rules on the usable features; on a very wide table, on the most informative of them."""
    table.check_usable()
    features, odds = np.flatnonzero(table.usable), None
    if len(features) > MAX_RULE_FEATURES:
        sample = table.sample(_SCREENING_ROWS, rng, least=50)
        information = Entropies.for_labels(sample).information(sample.labels).clip(1e-9)
        features = np.sort(features[np.argsort(-information[features], kind="stable")[:MAX_RULE_FEATURES]])
        odds = np.ceil(_BEST_ODDS * (information[features] / information[features].max()) ** 2).astype(np.int64)
    clusters = _cluster_numbers(settings.feature_clusters, table.n_features, features)
    table = table.columns(features)
    levels = Levels.fit(table, rng)
    examples = Examples(levels, levels.of(table.values), table.labels, table.n_classes)
    rules = train(examples, settings, rng, monitor, odds, clusters)
    few = compact(rules, examples, settings, rng)
    strongest_first = rules.take(np.argsort(-rules.votes * rules.correct, kind="stable"))
    return RuleModel(tuple(features.tolist()), levels, strongest_first, few)


def _cluster_numbers(given: Any, n_columns: int, features: np.ndarray) -> np.ndarray | None:
    if given is None:
        return None
    if np.shape(given) != (n_columns,):
        raise InputError(f"feature_clusters must name a cluster for each of the {n_columns} columns, as labels_ does.")
    names = np.asarray(given, dtype=object)[features]
    numbers = pd.factorize(names)[0]
    return np.where((names == -1) | (numbers < 0), len(features) + np.arange(len(features)), numbers)
