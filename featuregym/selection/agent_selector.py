"""The estimator that chooses features for any other estimator."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from featuregym._base.checks import check_amount, check_count
from featuregym._base.docstrings import shares_docs
from featuregym._base.monitor import Monitor, monitoring
from featuregym.agents.solving import own_agent, run_agent, solve
from featuregym.data.identifiers import without_identifiers
from featuregym.data.sampling import Seed, make_rng
from featuregym.data.schema import as_cells
from featuregym.envs.feature_selection import FeatureSelectionEnv
from featuregym.envs.front import Entry, Features, smallest_within
from featuregym.scoring.noise import NoiseTest
from featuregym.selection.columns import ColumnSelector
from featuregym.selection.racing import Race
from featuregym.selection.sizing import choose_without_noise, with_entry

RACE = "race"
MOST_EVALUATIONS_PER_FEATURE = 40
_SHARE_OF_LEAD, _SHARE_OF_ERROR = 0.005, 0.15


@shares_docs(solve, ColumnSelector)
class AgentSelector(ColumnSelector):
    """Let an agent choose the columns on which a classifier or regressor cross-validates best.

    Parameters
    ----------
    estimator : classifier or regressor, optional
        By default five nearest neighbours on encoded features, as a regressor if the label looks like a number.
        It sees a different set of columns each time,
        untouched, so a `ColumnTransformer` in it should pick columns by type, not by name.
    cv : int, splitter or iterable of splits, default 5
        As in scikit-learn, but split once. With `groups`, a number of folds keeps each group whole.
    scoring : str or callable, optional
        As in scikit-learn. With no `tolerance`, plain accuracy gives way to ROC AUC (or else balanced accuracy) where
        one class has 80% of the rows.
    feature_groups : dict or list, optional
        Columns that are one choice: ``{"name": [columns]}``, a list of such lists, or a group's name for
        every column. Other columns are choices of their own.
    max_features : int, optional
        A hard cap; 10 by default. A group counts as one feature.
    tolerance : float, optional
        Keep the smallest set whose score is within this of the best, in the score's units. By default each feature
        must add 0.5% of the best set's lead on a constant guess, and 15% of the score's standard error; and columns
        that tell no more than shuffled ones would are dropped. If none is left, the best stays, with a warning.
    agent : str or object, default "race"
        In a race, the neighbour vote proposes a few features at each step. On a long table they run on growing samples
        of the rows, and only the winner is cross-validated. Any agent that `solve` takes cross-validates all it tries.
    max_evaluations : int, optional
        Sets to cross-validate. By default a race takes about a tenth as many as forward selection would, and an agent
        half, but at most 40 for each of `max_features`. With no `tolerance`, a few more try the best set less a member.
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
        tolerance: float | None = None,
        agent: Any = RACE,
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

        `groups` goes to the splitter. After an error or Ctrl-C, the attributes hold the best found so far.
        A `Monitor` as `monitor` can follow the search and stop it.
        """
        agent: Any = None if isinstance(self.agent, str) and self.agent == RACE else own_agent(self.agent)
        rng = make_rng(self.random_state)
        tolerance = None if self.tolerance is None else check_amount("tolerance", self.tolerance)
        shared = "estimator", "cv", "scoring", "feature_groups", "max_features", "keep", "n_jobs"
        settings = {name: getattr(self, name) for name in shared}
        if tolerance is None and self.scoring is None:
            settings["scoring"] = "auto"
        with monitoring("Choosing features", self.verbose, self.max_time, monitor) as monitor:
            env = FeatureSelectionEnv(
                X=without_identifiers(as_cells(X), self.keep),
                y=y,
                groups=groups,
                shuffle=False,
                random_state=rng,
                **settings,
            )
            self._remember_columns(X, env.sample.schema)
            given = None if self.max_evaluations is None else check_count("max_evaluations", self.max_evaluations)
            spare = min(env.max_features, (given or 0) // 5) if tolerance is None else 0
            pick = (
                partial(_worth_their_size, env) if tolerance is None else partial(smallest_within, tolerance=tolerance)
            )
            agent = agent or Race(env, rng, given and given - spare)
            try:
                run_agent(env, agent, given and given - spare, rng, monitor, _default_budget(env))
            except BaseException:
                if front := env.front.best():
                    self._keep(X, env, front[pick(front)])
                raise
            front = env.found()
            self._keep(X, env, _choose(env, agent, given, rng, monitor) if tolerance is None else front[pick(front)])
        return self

    def _keep(self, X: Any, env: FeatureSelectionEnv, chosen: Entry) -> None:
        self.support_ = np.isin(np.arange(self.n_features_in_), env.columns(chosen.features))
        self._remember_rows(X, env.table, env.columns(chosen.features))
        self.score_, self.n_evaluations_ = chosen.score, env.n_evaluations
        self.front_ = env.front_frame(with_entry(env.front.best(), chosen))


def _price(env: FeatureSelectionEnv) -> float:
    """Return what a feature must add, in the score's own scale and noise."""
    lead = max(entry.score for entry in env.found()) - env.trivial_score
    return max(_SHARE_OF_LEAD * lead, _SHARE_OF_ERROR * env.standard_error())


def _worth_their_size(env: FeatureSelectionEnv, entries: Sequence[Entry]) -> int:
    price = _price(env)
    return int(np.argmax([entry.score - price * len(entry.features) for entry in entries]))


def _choose(
    env: FeatureSelectionEnv, agent: Any, max_evaluations: int | None, rng: np.random.Generator, monitor: Monitor
) -> Entry:
    noise = NoiseTest(env.table, rng)
    # The best of many sets is this much too good by luck alone.
    luck = (1 + np.sqrt(2 * np.log(env.n_evaluations + 1))) * env.standard_error()

    def real(features: Features) -> Features:
        passed = set(noise.real(env.columns(features), env.columns(env.start)))
        return tuple(j for j in features if not passed.isdisjoint(env.columns((j,))))

    def scored(features: Features) -> float | None:
        """Return a set's score, if it is known or the limits allow one more."""
        if not features or env.is_cached(features):
            return env.evaluate(features)
        if env.n_evaluations < (max_evaluations or np.inf):
            with env.limited(1, monitor.part(0)):
                return env.evaluate(features)
        return None

    def shrink(entry: Entry, rest: Features) -> Entry | None:
        if (score := scored(rest)) is None:
            return entry if rest and len(env.found()) == 1 else None
        if entry.score - max(score, env.trivial_score) > luck:
            return entry  # The estimator finds something there that the test cannot see, such as the words of a text.
        return Entry(rest, np.ones(len(rest)), score) if score != env.trivial_score else None

    chosen, price = choose_without_noise(env.found(), partial(_worth_their_size, env), real, shrink), _price(env)
    for leaving in chosen.features:  # The search may not have tried the set without each member.
        rest = tuple(j for j in chosen.features if j != leaving)
        is_open = rest and leaving not in env.start
        if not is_open or not (
            env.is_cached(rest) or not isinstance(agent, Race) or agent.may_be_needless(chosen.features, leaving)
        ):
            continue
        if (score := scored(rest)) is not None and score > chosen.score - price:
            chosen = chosen if score == env.trivial_score else Entry(rest, np.ones(len(rest)), score)
    return chosen


def _default_budget(env: FeatureSelectionEnv) -> int:
    n_open, n_steps = len(env.allowed(env.start)), env.max_features - len(env.start)
    forward = sum(range(n_open - n_steps + 1, n_open + 1))
    return max(2 * n_steps + 1, min(forward // 2, MOST_EVALUATIONS_PER_FEATURE * n_steps))
