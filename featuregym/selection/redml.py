"""The estimators that learn a metric: `REDML` and `EDML`."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.solving import DEFAULT_AGENT, solve
from featuregym.data.estimator import TableEstimator
from featuregym.data.labels import as_vector
from featuregym.data.sampling import Seed, make_rng
from featuregym.data.table import Table
from featuregym.envs.front import front_frame
from featuregym.scoring.objectives import agreement
from featuregym.selection.edml_search import EDMLSettings, run_edml
from featuregym.selection.generations import Generations
from featuregym.selection.metric_model import Outcome
from featuregym.selection.redml_search import REDMLSearch, REDMLSettings


class _MetricSelector(TransformerMixin, TableEstimator):
    """The surface that `REDML` and `EDML` share."""

    objective: str
    max_time: float | None
    random_state: Seed
    verbose: bool

    def fit(self, X: Any, y: Any, groups: Any = None, *, monitor: Monitor | None = None) -> Self:
        """Search the table `X` for the classes `y`.

        Rows with the same value in `groups` are one piece of evidence against noise; by default, exact copies are.
        A `Monitor` as `monitor` can follow the search and stop it.
        """
        with monitoring(type(self).__name__, self.verbose, self.max_time, monitor) as monitor:
            table = self._training_table(X, y, groups)
            outcome = self._search(table, make_rng(self.random_state), monitor)
        return self._store(X, table, outcome)

    def _store(self, X: Any, table: Table, outcome: Outcome) -> Self:
        self.model_ = outcome.model
        self._remember_rows(X, table, outcome.model.features)
        self.score_ = outcome.model.score
        self.cluster_classes_ = outcome.model.usual_classes(table)
        self.front_ = front_frame([model.entry for model in outcome.front], table.schema.names)
        self.history_ = outcome.history
        self.n_evaluations_ = outcome.n_evaluations
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the kept features of `X`, encoded, scaled and weighted: Euclidean distance there is the metric."""
        check_is_fitted(self)
        return self.model_.transform(self._values(X, self.model_.features))

    def predict(self, X: Any) -> np.ndarray:
        """Return the number of the nearest centroid to each row of `X`."""
        check_is_fitted(self)
        return self.model_.predict(self._values(X, self.model_.features))

    def score(self, X: Any, y: Any) -> float:
        """Return the objective of the clusters of `X` against the classes `y`."""
        if len(set(as_vector(y).tolist())) == 1:
            raise InputError(
                "These rows are all of one class, so no clustering of them can be scored. scikit-learn neither "
                "shuffles nor stratifies for a clusterer: pass cv=StratifiedKFold(5, shuffle=True)."
            )
        return agreement(y, self.predict(X), self.objective)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Return a flag for each input column, or with `indices` the positions of the kept ones."""
        check_is_fitted(self)
        kept = np.array(self.model_.features)
        return kept if indices else np.isin(np.arange(self.n_features_in_), kept)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of `transform`'s columns, going by `input_features` if it is given.

        A text feature has one for each value: ``odor=foul``.
        """
        names = self._input_names(input_features)
        return np.array(self.model_.encoder.names(self.schema_, self.model_.features, names), dtype=object)

    @property
    def metric_(self) -> np.ndarray:
        """The square matrix over the encoded and scaled features that `get_feature_names_out` names."""
        return self.model_.matrix

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The centroids, in `transform`'s coordinates."""
        return self.model_.centroids

    def _search(self, table: Table, rng: np.random.Generator, monitor: Monitor) -> Outcome:
        raise NotImplementedError


@shares_docs(solve, TableEstimator)
class REDML(_MetricSelector):
    """Select the few features, and their weights, under which k-means recovers the classes.

    An agent inserts elements into the metric matrices that jDE evolves (Ali et al., 2018). Beyond the
    paper, jDE then tunes the weights of the best sets, and every score is measured again with fresh seeds.

    Parameters
    ----------
    max_features : int, optional
        A hard cap; 10 by default. A text column counts as one feature.
    tolerance : float, optional
        Keep the smallest set whose score is within this of the reference. By default that is 0.01, and columns
        that tell no more than shuffled ones would are dropped first. If none is left, the best stays, with a warning.
    objective : {"ari", "f_measure", "nmi"} or callable
        The paper's pairwise F-measure rewards one big cluster; "ari" is the same corrected for chance. A function takes
        each row's class number and its cluster. It is not saved: set it again before a loaded model's `score`.
    matrix : {"diagonal", "full"}
        "full" learns a Mahalanobis matrix, in which each feature has a row and a column. It can undo
        correlations, at about twice the time; `transform`'s columns are then blends of the kept features.
    scenario : {"feedback", "after", "parallel", "merged"}
        When the agent's choice masks the matrices that jDE scores: always, in the second half of the
        generations, or never. "merged" splits the generations over the three and joins their fronts.
    policy : {"keep", "renew"}
        "renew" starts a new agent in each generation, as the paper does.
    reference : {"best", "edml"}
        What `tolerance` is measured from. "edml" also ends episodes there, as the paper does.
    keep : list, optional
        Features that must stay, by name or position. They count towards `max_features`.
    population_size, n_generations : int
        Of jDE.
    agent_evaluations : int, optional
        Sets that the agent may score in each generation.
    n_init : int, default 10
        k-means restarts. With fewer, the search finds metrics that only work for a lucky seed.
    max_time : float, optional
        Seconds after which the best found so far is fitted and returned.
    n_jobs : int, optional
        Threads. The result does not depend on it.
    random_state : int, optional
    verbose : bool
        Draw a progress bar.

    Attributes
    ----------
    front_ : pandas.DataFrame
        The best set of each size: `n_features`, `features`, `weights`, and `score` on the training rows.
    score_ : float
        The score of the chosen set, on the training rows.
    cluster_classes_ : ndarray
        For each cluster, the class that has the largest share of its own rows there.
    history_ : pandas.DataFrame
        For each generation: the suggested `features`, the search's own `score` for them, and the
        `weights` that the fittest matrix gives to every input column.
    n_evaluations_ : int
        The agent's sets, plus the matrices scored by jDE and by the re-scoring.
    agent_ : object
        The agent as the search left it. It is not saved, so it is None in a loaded model.
    metric_ : ndarray
        The square matrix over the encoded and scaled features that `get_feature_names_out` names.
    cluster_centers_ : ndarray
        The centroids, in `transform`'s coordinates.
    model_ : object
        The encoding, the metric and the centroids, as `transform` and `predict` use them.

    Examples
    --------
    >>> from featuregym import make_cube
    >>> X, y = make_cube(random_state=0)
    >>> model = REDML(random_state=0).fit(X, y)
    >>> [name[:4] for name in model.get_feature_names_out()], model.score(X, y)
    (['real', 'real'], 1.0)
    """

    def __init__(
        self,
        max_features: int | None = None,
        *,
        tolerance: float | None = REDMLSettings.tolerance,
        objective: str = REDMLSettings.objective,
        matrix: str = REDMLSettings.matrix,
        agent: Any = DEFAULT_AGENT,
        scenario: str = REDMLSettings.scenario,
        policy: str = REDMLSettings.policy,
        reference: str = REDMLSettings.reference,
        keep: Any = None,
        population_size: int = REDMLSettings.population_size,
        n_generations: int = REDMLSettings.n_generations,
        agent_evaluations: int | None = None,
        n_init: int = REDMLSettings.n_init,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.tolerance = tolerance
        self.objective = objective
        self.matrix = matrix
        self.agent = agent
        self.scenario = scenario
        self.policy = policy
        self.reference = reference
        self.keep = keep
        self.population_size = population_size
        self.n_generations = n_generations
        self.agent_evaluations = agent_evaluations
        self.n_init = n_init
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def start(self, X: Any, y: Any, groups: Any = None) -> Generations:
        """Begin the search of `fit` on `X`, `y` and `groups`, and return it to be driven a generation at a time.

        The result has `step()` and `finish()`, `population`, `agent_`, `env`, `front_` and `history_`.
        With `n_generations` steps, it finishes as `fit` would.
        """
        table = self._training_table(X, y, groups)
        search = REDMLSearch(table, self._settings(REDMLSettings), make_rng(self.random_state))
        return Generations(search, partial(self._store, X, table))

    def _store(self, X: Any, table: Table, outcome: Outcome) -> Self:
        self.agent_ = outcome.agent
        return super()._store(X, table, outcome)

    def _search(self, table: Table, rng: np.random.Generator, monitor: Monitor) -> Outcome:
        return REDMLSearch(table, self._settings(REDMLSettings), rng).run(monitor)


@shares_docs(REDML, leaving_out=("agent_",))
class EDML(_MetricSelector):
    """Weight the features so that k-means recovers the classes: jDE alone, with no agent.

    It keeps every usable feature, or the `max_features` heaviest. The smaller rows of `front_` show
    what the heaviest few would score.

    Parameters
    ----------
    max_features : int, optional
        Keep only this many, the heaviest. A text column counts as one feature.
    population_size : int, default 20
        Matrices in each generation of jDE.
    n_generations : int, default 30
        With 0, the metric is the identity: plain k-means.

    Attributes
    ----------
    n_evaluations_ : int
        The matrices scored by jDE and by the re-scoring.

    Examples
    --------
    >>> from featuregym import load_dataset
    >>> EDML(random_state=0).fit(*load_dataset("wine")).score_ > 0.9
    True
    """

    def __init__(
        self,
        max_features: int | None = None,
        *,
        objective: str = EDMLSettings.objective,
        matrix: str = EDMLSettings.matrix,
        keep: Any = None,
        population_size: int = EDMLSettings.population_size,
        n_generations: int = EDMLSettings.n_generations,
        n_init: int = EDMLSettings.n_init,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.objective = objective
        self.matrix = matrix
        self.keep = keep
        self.population_size = population_size
        self.n_generations = n_generations
        self.n_init = n_init
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _search(self, table: Table, rng: np.random.Generator, monitor: Monitor) -> Outcome:
        return run_edml(table, self._settings(EDMLSettings), rng, monitor)
