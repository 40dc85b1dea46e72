"""The MDP of choosing the few columns that predict."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from featuregym._base.checks import check_amount, look_up
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym.data.folds import held_out_rows
from featuregym.data.labels import TASKS
from featuregym.data.table import Table
from featuregym.data.weights import check_weights
from featuregym.envs.base import Choices, Observation, SelectionEnv
from featuregym.envs.cache import BoundedCache
from featuregym.envs.front import Entry, Features
from featuregym.envs.vote_descriptors import PAIRS_A_ROUND, VOTE_DESCRIPTORS, VoteDescriber
from featuregym.kernels.threads import count_threads
from featuregym.scoring.vote import NeighbourVote, vote_sample

HIDDEN_SHARE = 1 / 3
_CACHED_SCORES = 5000
# How much linear evidence counts beside the vote's own gain; and single-column evidence, for each unit of risk.
_LINEAR_FOR_CLASSES, _LINEAR_FOR_NUMBERS, _ALONE = 0.2, 0.5, 4.0
_WIDEST_LOOKAHEAD = 4


@shares_docs(SelectionEnv)
class ShortlistEnv(SelectionEnv):
    """Add a feature, or stop. The score of a state is how well each row's neighbours predict it on those features.

    Every row outside its own group votes, with a weight that falls with its distance. The score is 1 less the
    class-balanced Brier score, or the squared error, as a share of that of knowing nothing. A long table is sampled.

    Observations, `evaluate` and the front use the seen rows. The reward is the change in how well those predict the
    hidden rows, less the price. `SelectionEnv` describes the rest of the episode.

    Parameters
    ----------
    task : {"classes", "number"}, optional
        What the label is. By default, text or a few different numbers are classes, as are drawn tables' labels.
    hidden : float, optional
        The share of rows that only the reward uses. By default a third or, of a drawn table, up to 320 more rows.
    sample_weight : array-like of shape (n_rows,), optional
    groups : array-like of shape (n_rows,), optional
        Rows with the same value do not vote on each other. By default, exact copies do not.
    stop : bool
        Always true here.
    n_jobs : int, optional
        Threads.

    Examples
    --------
    >>> import gymnasium
    >>> env = gymnasium.make("featuregym:featuregym/Shortlist-v0", dataset="wine")
    >>> _ = env.reset(seed=0)
    >>> env.step(6)[-1]["score"] > 0.5
    True
    >>> env.step(13)[1:3]  # The last action stops.
    (0.0, True)
    """

    name = "Shortlist"
    descriptor_names = VOTE_DESCRIPTORS
    forecast = "vote"
    guide = ("vote", "partial_relevance", "information")
    views_hold_scores = True
    trivial_score = 0.0
    _no_forecast, _takes_tables = 0.5, True

    def __init__(
        self,
        dataset: Any = None,
        X: Any = None,
        y: Any = None,
        *,
        task: str | None = None,
        hidden: float | None = None,
        sample_weight: Any = None,
        groups: Any = None,
        stop: bool = True,
        n_jobs: int | None = None,
        **episode: Any,
    ) -> None:
        if not stop:
            raise InputError("Shortlist-v0 always has its stop action.")
        self._is_number = None if task is None else look_up("task", task, TASKS)
        self._weights, self._groups, self._n_threads = sample_weight, groups, count_threads(n_jobs)
        self._hidden_share = None if hidden is None else check_amount("hidden", hidden, 0.9)
        self._n_spare_parts = int(hidden is None)
        super().__init__(dataset, X, y, stop=True, **episode)

    def promise(self, features: Iterable[int]) -> np.ndarray:
        """Return what each feature would add to a set of `features` on new rows, going by its descriptors alone."""
        features = self._as_set(features)
        described = dict(zip(self.descriptor_names, self.view(features).descriptors.T.astype(float), strict=True))
        now = 2 * described["vote"][features[0]] - 1 if features else 0.0
        is_number, left = self.sample.target is not None, 1 - max(now, 0)
        linear = (_LINEAR_FOR_NUMBERS if is_number else _LINEAR_FOR_CLASSES) * described["partial_relevance"] * left
        alone = _ALONE * described["risk"] * described["relevance"] * (1 - described["redundancy"])
        # One direction tells only some of many classes apart. A pair takes two steps, so each gets half.
        spread = 1 if is_number else np.sqrt(self.sample.n_classes - 1)
        together = described["pair"] / 2 * left * (len(features) + 2 <= self.max_features)
        return self.foretold(features) + (linear + alone) / spread + together

    @property
    def vote(self) -> NeighbourVote:
        """The judge of the seen rows. It is closed while a search runs."""
        self._refuse_in_search("vote")
        return self._vote

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        table, hidden = X, None
        if not isinstance(X, Table):
            table = self._as_table(X, y)
            table = table.weighted(check_weights(self._of_rows(self._weights), table.n_rows))
        share = self._hidden_share
        if share is None:
            share = HIDDEN_SHARE if self._n_seen is None else 1 - self._n_seen / table.n_rows
        if share:
            table, hidden = table.split(*held_out_rows(table, share, rng))
        elif not isinstance(X, Table):
            table = table.with_labels(table.labels, table.classes, table.groups)
        table.check_usable()
        self._vote = NeighbourVote(vote_sample(table, rng), rng, self._n_threads)
        self._hidden = hidden and self._vote.on_new_rows(vote_sample(hidden, rng))
        self._hidden_scores: BoundedCache[Features, float] = BoundedCache(_CACHED_SCORES)
        self.sample = self._vote.sample
        work = self.sample.n_rows**2 * min(table.n_features, 1000)
        self.lookahead = int(np.clip(PAIRS_A_ROUND // (2 * work), 1, _WIDEST_LOOKAHEAD))
        return Choices(table.schema, table.usable)

    def _measure(self, features: Features) -> Entry:
        return Entry(features, np.ones(len(features)), self._vote.score(features))

    def _paid_score(self, features: Features, score: float) -> float:
        if self._hidden is None:
            return score
        if features not in self._hidden_scores:
            self._hidden_scores.store(features, self._hidden.score(features))
        return self._hidden_scores[features]

    def _enter(self, features: Features) -> tuple[Observation, dict[str, Any]]:
        observation, info = super()._enter(features)
        return observation, info if self._hidden is None else info | {"hidden_score": self._paid}

    def _make_descriptors(self) -> VoteDescriber:
        return VoteDescriber(self._vote)

    def _shows_prices(self) -> bool:
        return True
