"""The descriptors of `Shortlist-v0`: the vote itself on a budget, and evidence that overfits less."""

import numpy as np

from featuregym.envs.front import Features
from featuregym.kernels.lanes import WIDTH
from featuregym.scoring.entropies import Entropies
from featuregym.scoring.linear import LinearEvidence
from featuregym.scoring.pairs import MOST_COLUMNS, telling_pairs
from featuregym.scoring.vote import NeighbourVote

VOTE_DESCRIPTORS = ("vote", "vote_alone", "relevance", "partial_relevance", "redundancy", "information", "pair", "risk")
PAIRS_A_ROUND = 50_000_000  # Rows × rows × candidates: a few milliseconds.
_MOST_CANDIDATES, _LEAST_CANDIDATES = 1000, 24
_RISK_ROWS = 5


class VoteDescriber:
    """Describes every feature of one table, given those that are inserted. Each descriptor lies in [0, 1].

    vote
        Half of one plus the score once it is inserted too. On a large table the candidates race on growing shares of
        the rows, and those that drop out, or that no other evidence entered, get a rough or a neutral value.
    vote_alone
        The same with nothing inserted.
    relevance
        The share of its variance that the label explains.
    partial_relevance
        The same share, of what a regression on the inserted features leaves unexplained.
    redundancy
        The share of its variance that this regression explains.
    information
        Its binned mutual information with the label, as a share of the label's entropy.
    pair
        What it and its best partner know only together, if that is beyond luck and neither is inserted.
    risk
        The same for every feature: how easily a search overfits this table, as 5 log(columns) / rows.
    """

    def __init__(self, vote: NeighbourVote) -> None:
        self._vote, sample = vote, vote.sample
        self._usable, self._linear = sample.usable, LinearEvidence(sample, vote.voters.points, vote.voters.masses)
        self._relevance = self._linear.given(())[0]
        self._information = Entropies.for_labels(sample).information(sample.labels)
        screened = np.sort(_top(np.where(self._usable, self._information, -np.inf), MOST_COLUMNS))
        self._partners, self._together = telling_pairs(sample, screened[self._usable[screened]])
        self._risk = np.full(sample.n_features, _RISK_ROWS * np.log(max(self._usable.sum(), 2)) / sample.n_rows)
        self._alone = self._votes((), self._relevance)

    def __call__(self, inserted: Features) -> np.ndarray:
        """Return an array of shape (n_features, len(VOTE_DESCRIPTORS))."""
        partial, redundancy = self._linear.given(inserted)
        votes = self._votes(inserted, partial) if inserted else self._alone
        is_open = ~np.isin(self._partners, inserted)
        is_open[list(inserted)] = False
        described = [(1 + votes) / 2, (1 + self._alone) / 2, self._relevance, partial, redundancy]
        described += [self._information, self._together * is_open, self._risk]
        return np.array(described, np.float32).clip(0, 1).T.copy()

    def _votes(self, inserted: Features, partial: np.ndarray) -> np.ndarray:
        vote, is_open = self._vote, self._usable.copy()
        is_open[list(inserted)] = False
        now, pairs_a_block = vote.score(inserted), WIDTH * vote.sample.n_rows
        scores = np.full(len(is_open), now)
        # These skip the race: the best by other evidence, and the partners of what is inserted.
        evidence = [np.where(is_open, each, -np.inf) for each in (partial, self._information, self._together)]
        seeded = [
            *(_top(each, 4) for each in evidence[:2]),
            np.flatnonzero(np.isin(self._partners, inserted) & (self._together > 0))[:8],
        ]
        width = int(np.clip(PAIRS_A_ROUND // pairs_a_block, _LEAST_CANDIDATES, _MOST_CANDIDATES))
        racing = np.flatnonzero(is_open)
        if len(racing) > width:
            racing = np.unique([_top(each, width // 2) for each in evidence])
            racing = racing[is_open[racing]]
        dropped = is_open.copy()
        while (
            len(racing) > _LEAST_CANDIDATES
            and (n_blocks := PAIRS_A_ROUND // (pairs_a_block * len(racing))) < vote.n_blocks
        ):
            n_blocks = max(n_blocks, 1)
            before = vote.scores(inserted[:-1], inserted[-1:], n_blocks)[0] if inserted else 0.0
            scores[racing] = now + vote.scores(inserted, racing, n_blocks) - before
            racing = racing[_top(scores[racing], max(len(racing) // 4, _LEAST_CANDIDATES))]
        finalists = np.unique(np.concatenate([racing, *seeded]))
        if len(finalists := finalists[is_open[finalists]]):
            scores[finalists], dropped[finalists] = vote.scores(inserted, finalists), False
            scores[dropped] = np.minimum(scores[dropped], np.median(scores[finalists]))
        return scores


def _top(values: np.ndarray, n: int) -> np.ndarray:
    return np.arange(len(values)) if n >= len(values) else np.argpartition(-values, n)[:n]
