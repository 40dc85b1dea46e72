"""The descriptors of `Shortlist-v0`: the vote itself on a budget, and evidence that overfits less."""

import numpy as np

from featuregym.envs.front import Features
from featuregym.kernels.lanes import WIDTH
from featuregym.scoring.entropies import Entropies
from featuregym.scoring.linear import LinearEvidence
from featuregym.scoring.pairs import MOST_COLUMNS, telling_pairs
from featuregym.scoring.vote import NeighbourVote

VOTE_DESCRIPTORS = (
    "vote",
    "broad_vote",
    "vote_alone",
    "relevance",
    "partial_relevance",
    "linear_fit",
    "redundancy",
    "information",
    "pair",
    "kinship",
    "backing",
    "variety",
    "freedom",
    "risk",
    "rows",
    "classes",
)
PAIRS_A_ROUND = 50_000_000  # Rows × rows × candidates: a few milliseconds.
_MOST_CANDIDATES, _LEAST_CANDIDATES = 1000, 24
_RISK_ROWS = 5
_BREADTH, _LEAST_BROAD = 4.0, 16


class VoteDescriber:
    """Describes every feature of one table, given those that are inserted. Each descriptor lies in [0, 1].

    vote
        Half of one plus the score once it is inserted too. On a large table the candidates race on growing shares of
        the rows, and those that drop out, or that no other evidence entered, get a rough or a neutral value.
    broad_vote
        The same with a quarter of g, which is less noisy and sees only coarse structure.
    vote_alone
        `vote` with nothing inserted.
    relevance
        The share of its variance that the label explains.
    partial_relevance
        The same share, of what a regression on the inserted features leaves unexplained.
    linear_fit
        The share of the label's variance that a regression explains, once it is inserted too.
    redundancy
        The share of its variance that the inserted features explain.
    information
        Its binned mutual information with the label, as a share of the label's entropy.
    pair
        What it and its best partner know only together, if that is beyond luck and neither is inserted.
    kinship, backing
        Its greatest squared correlation with another feature, and the mean relevance of those that it goes with.
        A feature that is relevant by luck seldom has relevant kin.
    variety, freedom
        The entropy of its bins, and 1 less the inverse of the number of its indicators: how much it could overfit.
    risk, rows, classes
        The same for every feature: 5 log(columns) / rows; the rows on a logarithmic scale from 10 to 2,000; and 1 less
        the inverse of the number of classes, or 0 for a number.
    """

    def __init__(self, vote: NeighbourVote) -> None:
        self._vote, sample = vote, vote.sample
        self._usable, self._linear = sample.usable, LinearEvidence(sample, vote.voters.points, vote.voters.masses)
        self._relevance = self._linear.given(())[0]
        entropies = Entropies.for_labels(sample)
        self._information = entropies.information(sample.labels)
        screened = np.sort(_top(np.where(self._usable, self._information, -np.inf), MOST_COLUMNS))
        self._partners, self._together = telling_pairs(sample, screened[self._usable[screened]])
        self._alone = self._votes((), self._relevance)
        kinship, backing = self._linear.kinship(self._relevance)
        fixed = {
            "vote_alone": (1 + self._alone[0]) / 2,
            "relevance": self._relevance,
            "information": self._information,
            "kinship": kinship,
            "backing": backing,
            "variety": entropies.joint()[0] / np.log(8),
            "freedom": 1 - 1 / self._linear.widths,
            "risk": _RISK_ROWS * np.log(max(self._usable.sum(), 2)) / sample.n_rows,
            "rows": np.log(vote.effective_rows / 10) / np.log(200),
            "classes": 0 if sample.target is not None else 1 - 1 / (len(vote.voters.class_starts) - 1 or 1),
        }
        self._fixed = np.zeros((sample.n_features, len(VOTE_DESCRIPTORS)), np.float32)
        for name, values in fixed.items():
            self._fixed[:, VOTE_DESCRIPTORS.index(name)] = values

    def __call__(self, inserted: Features) -> np.ndarray:
        """Return an array of shape (n_features, len(VOTE_DESCRIPTORS))."""
        partial, redundancy, fit = self._linear.given(inserted)
        votes, broad = self._votes(inserted, partial) if inserted else self._alone
        is_inserted = np.zeros(len(votes), bool)
        is_inserted[list(inserted)] = True
        changing = {
            "vote": (1 + votes) / 2,
            "broad_vote": (1 + broad) / 2,
            "partial_relevance": partial,
            "linear_fit": fit,
            "redundancy": redundancy,
            "pair": self._together * ~(is_inserted | is_inserted[self._partners]),
        }
        described = self._fixed.copy()
        for name, values in changing.items():
            described[:, VOTE_DESCRIPTORS.index(name)] = values
        return described.clip(0, 1, out=described)

    def _votes(self, inserted: Features, partial: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the score with each feature, and the broad one. Those that are inserted or constant add nothing."""
        vote, is_open = self._vote, self._usable.copy()
        is_open[list(inserted)] = False
        scores, broad = (np.full(len(is_open), vote.score(inserted, breadth)) for breadth in (1.0, _BREADTH))
        if not len(leaders := np.flatnonzero(is_open)):
            return scores, broad
        if len(leaders) <= max(_LEAST_CANDIDATES, min(PAIRS_A_ROUND // vote.sample.n_rows**2, _MOST_CANDIDATES)):
            scores[leaders] = vote.scores(inserted, leaders)
        else:
            leaders = self._race(inserted, partial, is_open, scores)
        if len(leaders) * vote.sample.n_rows**2 > PAIRS_A_ROUND // 10:
            leaders = leaders[_top(scores[leaders], _LEAST_BROAD)]
        found = vote.scores(inserted, leaders, breadth=_BREADTH)
        broad[is_open], broad[leaders] = found.min(), found
        return scores, broad

    def _race(self, inserted: Features, partial: np.ndarray, is_open: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Fill in `scores`, which start as that of the inserted features, and return those that are exact."""
        vote, now, pairs_a_block = self._vote, scores[0], WIDTH * self._vote.sample.n_rows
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
        return finalists


def _top(values: np.ndarray, n: int) -> np.ndarray:
    return np.arange(len(values)) if n >= len(values) else np.argpartition(-values, n)[:n]
