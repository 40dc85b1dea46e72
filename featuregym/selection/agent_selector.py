"""The estimator that chooses features for any other estimator."""

from typing import Any, Self

import numpy as np

from featuregym._base.checks import check_amount
from featuregym._base.docstrings import shares_docs
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.solving import DEFAULT_AGENT, own_agent, run_agent, solve
from featuregym.data.sampling import Seed, make_rng
from featuregym.envs.feature_selection import FeatureSelectionEnv
from featuregym.envs.front import smallest_within
from featuregym.selection.columns import ColumnSelector

MOST_EVALUATIONS_PER_FEATURE = 40


@shares_docs(solve, ColumnSelector)
class AgentSelector(ColumnSelector):
    """Let an agent choose the columns on which a classifier or regressor cross-validates best.

    Parameters
    ----------
    estimator : classifier or regressor, optional
        By default five nearest neighbours on encoded features. It sees a different set of columns each time,
        untouched, so a `ColumnTransformer` in it should pick columns by type, not by name.
    cv : int, splitter or iterable of splits, default 5
        As in scikit-learn, but split once. With `groups`, a number of folds keeps each group whole.
    scoring : str or callable, optional
        As in scikit-learn.
    feature_groups : dict or list, optional
        Columns that are one choice: ``{"name": [columns]}``, a list of such lists, or a group's name for
        every column. Other columns are choices of their own.
    max_features : int, optional
        A hard cap; 10 by default. A group counts as one feature.
    tolerance : float, default 0.01
        Keep the smallest set whose score is within this of the best.
    max_evaluations : int, optional
        Sets to cross-validate. By default half as many as forward selection would, and at most 40
        for each of `max_features`.
    keep : list, optional
        Features that must stay, by name or position.
    max_time : float, optional
        Seconds after which the best found so far is kept.
    n_jobs : int, optional
        Processes for the folds.
    random_state : int, optional
    verbose : bool
        Draw a progress bar.

    Attributes
    ----------
    front_ : pandas.DataFrame
        The best set of each size. Its scores are on folds that the search saw, so they flatter it.
    score_ : float
        That of the chosen set.
    n_evaluations_ : int
        The sets that were scored.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from featuregym import make_cube
    >>> selector = AgentSelector(GaussianNB(), max_features=3, random_state=0).fit(*make_cube(random_state=0))
    >>> [name[:4] for name in selector.get_feature_names_out()]
    ['real', 'real']
    """

    def __init__(
        self,
        estimator: Any = None,
        max_features: int | None = None,
        *,
        cv: Any = 5,
        scoring: Any = None,
        feature_groups: Any = None,
        tolerance: float = 0.01,
        agent: Any = DEFAULT_AGENT,
        max_evaluations: int | None = None,
        keep: Any = None,
        max_time: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.max_features = max_features
        self.cv = cv
        self.scoring = scoring
        self.feature_groups = feature_groups
        self.tolerance = tolerance
        self.agent = agent
        self.max_evaluations = max_evaluations
        self.keep = keep
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, groups: Any = None, *, monitor: Monitor | None = None) -> Self:
        """Search the table `X` for the label `y`.

        `groups` goes to the splitter. A `Monitor` as `monitor` can follow the search and stop it.
        """
        agent, rng = own_agent(self.agent), make_rng(self.random_state)
        tolerance = check_amount("tolerance", self.tolerance)
        shared = "estimator", "cv", "scoring", "feature_groups", "max_features", "keep", "n_jobs"
        with monitoring("Choosing features", self.verbose, self.max_time, monitor) as monitor:
            settings = {name: getattr(self, name) for name in shared}
            env = FeatureSelectionEnv(X=X, y=y, groups=groups, random_state=rng, **settings)
            run_agent(env, agent, self.max_evaluations, rng, monitor, _default_budget(env))
        self._remember_columns(X, env.sample.schema)
        front = env.found()
        chosen = front[smallest_within(front, tolerance)]
        self.support_ = np.isin(np.arange(self.n_features_in_), env.columns(chosen.features))
        self._remember_rows(X, env.sample, env.columns(chosen.features))
        self.score_, self.front_, self.n_evaluations_ = chosen.score, env.front_frame(), env.n_evaluations
        return self


def _default_budget(env: FeatureSelectionEnv) -> int:
    n_open, n_steps = len(env.allowed(env.start)), env.max_features - len(env.start)
    forward = sum(range(n_open - n_steps + 1, n_open + 1))
    return max(2 * n_steps + 1, min(forward // 2, MOST_EVALUATIONS_PER_FEATURE * n_steps))
