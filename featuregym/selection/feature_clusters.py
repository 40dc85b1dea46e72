"""The estimator that keeps one feature from each cluster of similar features."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.solving import DEFAULT_AGENT, solve
from featuregym.data.sampling import Seed, make_rng
from featuregym.envs.front import front_frame
from featuregym.selection.cluster_search import NEED_LABELS, ClusterSettings, choose_features
from featuregym.selection.columns import ColumnSelector


@shares_docs(solve, ColumnSelector)
class FeatureClusterSelector(ColumnSelector):
    """Cluster the features, and keep at most one from each cluster (Andersen, Lensen and Browne, 2022).

    Parameters
    ----------
    n_features : int, optional
        Exactly how many to keep. By default `max_features`, less those that tell no more about the label than
        shuffled columns would. If none is left, the best stays, with a warning.
    max_features : int, optional
        A cap; by default ⌈√columns⌉ + 2.
    method : {"hierarchical", "kmedoids", "kmeans", "hdbscan", "spectral", None}
        None ranks all the features with no clustering. "hdbscan" picks its own number of clusters,
        and each outlier is a cluster.
    dissimilarity : {"auto", "nvi", "vi", "vi-knn", "correlation", "euclidean"}
        "vi" is the binned variation of information in bits, and "nvi" the same as a share of the joint
        entropy. "vi-knn" is the authors' estimate, for reproduction only. "auto" is "nvi", or
        "euclidean" for k-means.
    representative : {"auto", "agent", "central", "entropy", "entropy-closeness", "relevance"}
        "auto" is the agent when labels are given, else "central", the paper's choice. The agent also
        chooses which clusters to use; the others keep one feature from each of `n_features` clusters.
    n_clusters : int, optional
        For the agent. By default only features that are much alike are grouped.
    min_cluster_size : int, default 2
        For "hdbscan".
    max_evaluations : int, optional
        Sets that the agent may score; by default 2 for each feature kept. The kept set is
        scored besides, if it has lost columns of noise.
    keep : list, optional
        Features that must stay, by name or position.
    max_time : float, optional
        Seconds after which the agent stops.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, optional
    verbose : bool
        Draw a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_features_in_,)
        Each feature's cluster; -1 for a constant column.
    dissimilarity_ : ndarray of shape (n_features_in_, n_features_in_)
        None with ``method=None``.
    clusters_ : pandas.DataFrame
        A row for each cluster: its `chosen` features, and the `others`, nearest to the chosen first.
    front_ : pandas.DataFrame
        The agent's best set of each size, scored on inner folds that the search saw. The row of the kept size
        holds the kept set: the agent's replaces the learned policy's pick only if it wins by more than luck would.
    n_evaluations_ : int
        The sets that were scored.

    Examples
    --------
    >>> from featuregym import load_dataset
    >>> X, y = load_dataset("wine")
    >>> FeatureClusterSelector(5, random_state=0).fit(X, y).transform(X).shape
    (178, 5)
    """

    def __init__(
        self,
        n_features: int | None = None,
        *,
        max_features: int | None = None,
        method: str | None = "hierarchical",
        dissimilarity: str = "auto",
        representative: str = "auto",
        n_clusters: int | None = None,
        min_cluster_size: int = 2,
        agent: Any = DEFAULT_AGENT,
        max_evaluations: int | None = None,
        keep: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.n_features = n_features
        self.max_features = max_features
        self.method = method
        self.dissimilarity = dissimilarity
        self.representative = representative
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.agent = agent
        self.max_evaluations = max_evaluations
        self.keep = keep
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.representative in NEED_LABELS
        return tags

    def fit(self, X: Any, y: Any = None, groups: Any = None, *, monitor: Monitor | None = None) -> Self:
        """Cluster the columns of `X` and choose, by the classes `y` if given.

        Rows with the same value in `groups` share an inner fold; by default, exact copies do.
        A `Monitor` as `monitor` can follow the search and stop it.
        """
        settings = self._settings(ClusterSettings)
        representative = settings.representative_for(y is not None)
        with monitoring("Choosing features", self.verbose, self.max_time, monitor) as monitor:
            table = self._training_table(X, y, groups, needs_labels=representative in NEED_LABELS)
            choice = choose_features(table, settings, representative, make_rng(self.random_state), monitor)
        self.support_ = np.isin(np.arange(table.n_features), choice.features)
        self._remember_rows(X, table, choice.features)
        self.labels_ = choice.clusters.labels if choice.clusters else np.arange(table.n_features)
        self.dissimilarity_: Any = choice.clusters.distances if choice.clusters else None
        self.front_ = front_frame(choice.front, table.schema.names)
        self.n_evaluations_ = choice.n_evaluations
        return self

    @property
    def clusters_(self) -> pd.DataFrame:
        """A row for each cluster: its `chosen` features, and the `others`, nearest to the chosen first."""
        names, rows = self.schema_.names, []
        order = np.argsort(self.labels_, kind="stable")
        for members in np.split(order, np.cumsum(np.bincount(self.labels_ + 1))[:-1])[1:]:
            chosen, others = members[self.support_[members]], members[~self.support_[members]]
            if len(chosen) and len(others):
                others = others[self.dissimilarity_[chosen[0], others].argsort(kind="stable")]
            rows.append((tuple(names[j] for j in chosen), tuple(names[j] for j in others)))
        return pd.DataFrame(rows, columns=["chosen", "others"]).rename_axis("cluster")

    def swap(self, old: Hashable, new: Hashable) -> Self:
        """Trade the kept feature `old` for `new`, of the same cluster, and return the selector."""
        check_is_fitted(self)
        (leaving,), (joining,) = self.schema_.positions([old]), self.schema_.positions([new])
        if not self.support_[leaving]:
            raise InputError(f"{old!r} is not among the kept features.")
        if leaving in self.schema_.positions(self.keep):
            raise InputError(f"{old!r} is in keep, so it must stay.")
        if self.labels_[leaving] != self.labels_[joining]:
            raise InputError(f"{new!r} is not in the same cluster as {old!r}; clusters_ lists the members.")
        if self.support_[joining] and joining != leaving:
            raise InputError(f"{new!r} is already kept.")
        self.support_ = self.support_.copy()
        self.support_[leaving] = False
        self.support_[joining] = True
        return self
