"""The MDP of choosing the few columns that predict."""

from typing import Any

import numpy as np

from featuregym._base.checks import look_up
from featuregym._base.docstrings import shares_docs
from featuregym._base.errors import InputError
from featuregym.data.labels import holds_numbers
from featuregym.data.table import Table
from featuregym.data.weights import check_weights
from featuregym.envs.base import Choices, SelectionEnv
from featuregym.envs.front import Entry, Features
from featuregym.envs.vote_descriptors import PAIRS_A_ROUND, VOTE_DESCRIPTORS, VoteDescriber
from featuregym.kernels.threads import count_threads
from featuregym.scoring.vote import NeighbourVote, vote_sample

TASKS = {"classes": False, "number": True}
# How much linear evidence counts beside the vote's own gain; and single-column evidence, for each unit of risk.
_LINEAR_FOR_CLASSES, _LINEAR_FOR_NUMBERS, _ALONE = 0.2, 0.5, 4.0
_WIDEST_LOOKAHEAD = 4


@shares_docs(SelectionEnv)
class ShortlistEnv(SelectionEnv):
    """Add a feature, or stop. The score of a state is how well each row's neighbours predict it on those features.

    Every row outside its own group votes, with a weight that falls with its distance. The score is 1 less the
    class-balanced Brier score, or the squared error, as a share of that of knowing nothing. A long table is sampled.
    `SelectionEnv` describes the episode.

    Parameters
    ----------
    task : {"classes", "number"}, optional
        What the label is. By default, text or a few different numbers are classes.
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
    trivial_score = 0.0

    def __init__(
        self,
        dataset: str | None = None,
        X: Any = None,
        y: Any = None,
        *,
        task: str | None = None,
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
        super().__init__(dataset, X, y, stop=True, **episode)

    def promise(self, features: Features) -> np.ndarray:
        """Return what each feature would add to a set of `features` on new rows, going by its descriptors alone."""
        described = dict(zip(self.descriptor_names, self.view(features).descriptors.T.astype(float), strict=True))
        now = 2 * described["vote"][features[0]] - 1 if features else 0.0
        is_number, left = self.sample.target is not None, 1 - max(now, 0)
        linear = (_LINEAR_FOR_NUMBERS if is_number else _LINEAR_FOR_CLASSES) * described["partial_relevance"] * left
        alone = _ALONE * described["risk"] * described["relevance"] * (1 - described["redundancy"])
        # One direction tells only some of many classes apart. A pair takes two steps, so each gets half.
        spread = 1 if is_number else np.sqrt(self.sample.n_classes - 1)
        together = described["pair"] / 2 * left * (len(features) + 2 <= self.max_features)
        return 2 * described["vote"] - 1 - now + (linear + alone) / spread + together

    def _prepare(self, X: Any, y: Any, rng: np.random.Generator) -> Choices:
        table = X
        if not isinstance(X, Table):
            is_number = holds_numbers(y) if self._is_number is None else self._is_number
            table = (Table.measured if is_number else Table.labelled)(X, y, self._groups)
            table = table.weighted(check_weights(self._weights, table.n_rows))
        table.check_usable()
        self.vote = NeighbourVote(vote_sample(table, rng), rng, self._n_threads)
        self.sample = self.vote.sample
        work = self.sample.n_rows**2 * min(table.n_features, 1000)
        self.lookahead = int(np.clip(PAIRS_A_ROUND // (2 * work), 1, _WIDEST_LOOKAHEAD))
        return Choices(table.schema, table.usable)

    def _measure(self, features: Features) -> Entry:
        return Entry(features, np.ones(len(features)), self.vote.score(features))

    def _make_descriptors(self) -> VoteDescriber:
        return VoteDescriber(self.vote)

    def _shows_prices(self) -> bool:
        return True
