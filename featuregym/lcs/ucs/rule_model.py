"""From a table to rules that can be applied to new rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.folds import fold_numbers
from featuregym.data.sampling import stratified_sample
from featuregym.data.table import Table
from featuregym.lcs.ucs.islands import N_FOLDS, train_with_folds
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.rule_set import RuleSet
from featuregym.lcs.ucs.short_model import shorten
from featuregym.lcs.ucs.training import Examples, UCSSettings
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
    table = table.as_time_allows(monitor, rng)
    table.check_usable()
    features, odds = np.flatnonzero(table.usable), None
    if len(features) > MAX_RULE_FEATURES:
        sample = table.sample(_SCREENING_ROWS, rng, least=50)
        information = Entropies.for_labels(sample).information(sample.labels).clip(1e-9)
        features = np.sort(features[np.argsort(-information[features], kind="stable")[:MAX_RULE_FEATURES]])
        odds = np.ceil(_BEST_ODDS * (information[features] / information[features].max()) ** 2).astype(np.int64)
    clusters = _cluster_numbers(settings.feature_clusters, table.n_features, features)
    folds = fold_numbers(table.labels, N_FOLDS, rng, table.units)
    if not folds.any():  # There is only one group, so its rows must do.
        folds = fold_numbers(table.labels, N_FOLDS, rng, None)
    table = table.columns(features)
    levels = Levels.fit(table, rng)
    examples = Examples(levels, levels.of(table.values), table.labels, table.n_classes)
    if settings.p_spec is None:
        odds = _odds_by_information(examples.take(stratified_sample(table.labels, _SCREENING_ROWS, rng, least=50)))
    trained = train_with_folds(examples, folds, settings, rng, monitor.phase(0.7), odds, clusters)
    rules, few = trained.rules, shorten(trained, examples, folds, settings, clusters, rng, monitor)
    strongest_first = rules.take(np.argsort(-rules.votes * rules.correct, kind="stable"))
    return RuleModel(tuple(features.tolist()), levels, strongest_first, few)


def _odds_by_information(examples: Examples) -> np.ndarray:
    """Favour the features that tell most alone, but mildly: those that tell only together must get their turn."""
    levels, rows, labels, _ = examples
    widths = np.where(levels.is_text, 1, -(-levels.counts // 6)).astype(np.uint8)
    information = Entropies(np.ascontiguousarray((rows // widths).T)).information(labels).clip(1e-9)
    return np.ceil(10 * np.sqrt(information / information.max())).astype(np.int64).clip(3)


def _cluster_numbers(given: Any, n_columns: int, features: np.ndarray) -> np.ndarray | None:
    if given is None:
        return None
    if np.shape(given) != (n_columns,):
        raise InputError(f"feature_clusters must name a cluster for each of the {n_columns} columns, as labels_ does.")
    names = np.asarray(given, dtype=object)[features]
    numbers = pd.factorize(names)[0]
    return np.where((names == -1) | (numbers < 0), len(features) + np.arange(len(features)), numbers)
