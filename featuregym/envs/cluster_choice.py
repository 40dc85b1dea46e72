"""The MDP of choosing one feature from each of a few clusters."""

from typing import Any

import numpy as np
import pandas as pd

from featuregym._base.checks import check_count
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor
from featuregym.data.folds import shuffled_splits
from featuregym.data.sampling import draw_seed
from featuregym.data.table import Table
from featuregym.envs.base import DEFAULT_MAX_FEATURES, Choices, SelectionEnv
from featuregym.envs.front import Entry, Features
from featuregym.kernels.threads import count_threads, thread_map
from featuregym.lcs.clusters.clustering import Clusterer
from featuregym.lcs.ucs.levels import Levels
from featuregym.lcs.ucs.training import Examples, UCSSettings, train
from featuregym.scoring.objectives import balanced_accuracy, count

SAMPLE_ROWS = 2000
N_FOLDS = 4


@shares_docs(SelectionEnv)
class ClusterChoiceEnv(SelectionEnv):
    """Pick a feature, which closes the rest of its cluster. There may be more clusters than picks.

    The score of a state is the balanced accuracy of a short UCS run on four inner validation folds.
    `SelectionEnv` describes the episode.

    Parameters
    ----------
    clusters : array-like of shape (n_features,), optional
        Each feature's cluster. By default, features that are much alike share one.
    groups : array-like of shape (n_rows,), optional
        Rows with the same value share an inner fold. By default, exact copies of a row do.
    population_size, n_iterations : int
        Of each UCS run.
    n_jobs : int, optional
        Threads.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("featuregym:featuregym/ClusterChoice-v0", clusters=[0] * 6 + [1] * 7)
    >>> _ = env.reset(seed=0)
    >>> env.step(12)[-1]["action_mask"].tolist()
    [1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0]
    """

    name = "ClusterChoice"
    guide = ("correction", "separation", "partial_relevance")
    _is_number, _takes_tables = False, True

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        clusters: Any = None,
        groups: Any = None,
        population_size: int = 490,
        n_iterations: int = 3000,
        n_jobs: int | None = None,
        **episode: Any,
    ) -> None:
        self._given_clusters, self._groups, self._n_threads = clusters, groups, count_threads(n_jobs)
        self._ucs = UCSSettings(population_size, check_count("n_iterations", n_iterations), p_spec=0.5, nu=10)
        super().__init__(dataset, X, y, **episode)

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        table = X if isinstance(X, Table) else Table.labelled(X, y, self._of_rows(self._groups))
        table.check_usable()
        if self._given_clusters is None:
            n_picks = min(self._cap or DEFAULT_MAX_FEATURES, int(table.usable.sum()))
            self.clusters = Clusterer(n_threads=self._n_threads)(table, None, n_picks, rng).labels
        elif np.shape(self._given_clusters) == (table.n_features,):
            self.clusters = pd.factorize(np.asarray(self._given_clusters))[0]
        else:
            raise InputError(f"clusters must name a cluster for each of the {table.n_features} features.")
        self.sample = sample = table.sample(SAMPLE_ROWS, rng, least=60)
        self.trivial_score = 1 / table.n_classes
        self._seed = draw_seed(rng)
        self._folds = []
        for training, test in shuffled_splits(sample.labels, N_FOLDS, rng, sample.units):
            seen = sample.rows(training)
            levels = Levels.fit(seen, rng)
            examples = Examples(levels, levels.of(seen.values), seen.labels, table.n_classes)
            self._folds.append((examples, levels.of(sample.values[test]), sample.labels[test]))
        return Choices(table.schema, table.usable)

    def _measure(self, features: Features) -> Entry:
        columns = np.array(features)

        def count_correct(fold: tuple[Examples, np.ndarray, np.ndarray]) -> np.ndarray:
            seen, rows, labels = fold
            seen = seen._replace(levels=seen.levels.take(columns), rows=seen.rows.take(columns, axis=1))
            rules = train(seen, self._ucs, np.random.default_rng(self._seed), Monitor())
            predicted = rules.probabilities(rows.take(columns, axis=1)).argmax(axis=1)
            return np.bincount(labels[predicted == labels], minlength=seen.n_classes)

        correct = np.sum(thread_map(count_correct, self._folds, self._n_threads), axis=0)
        return Entry(features, np.ones(len(features)), float(np.mean(correct / np.bincount(self.sample.labels))))

    def _score_new_rows(self, entry: Entry, X: Any, y: Any) -> float:
        rng, features = np.random.default_rng(self._seed), np.array(entry.features)
        seen, new = self.sample.columns(features), self.sample.with_new_rows(X, y).columns(features)
        levels = Levels.fit(seen, rng)
        rules = train(Examples(levels, levels.of(seen.values), seen.labels, seen.n_classes), self._ucs, rng, Monitor())
        guesses = rules.probabilities(levels.of(new.values)).argmax(axis=1).astype(np.int32)
        return float(
            balanced_accuracy(count(new.labels, np.bincount(new.labels, minlength=seen.n_classes), guesses[None]))[0]
        )

    def standard_error(self, score: float) -> float:
        """Return how far a balanced accuracy of `score` would move on another sample of this size."""
        labels, units = self.sample.labels, self.sample.units
        sizes = np.bincount(labels if units is None else np.unique([labels, units], axis=1)[0])
        return float(np.sqrt(score * (1 - score) * np.sum(1 / sizes)) / len(sizes))

    def _close(self, features: Features, allowed: np.ndarray) -> None:
        for feature in features:
            allowed[self.clusters == self.clusters[feature]] = 0

    def _longest_set(self) -> int:
        open_clusters = set(self.clusters[self._usable > 0]) - set(self.clusters[list(self.start)])
        return len(self.start) + len(open_clusters)
