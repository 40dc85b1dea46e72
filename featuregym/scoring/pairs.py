"""A screen for pairs of columns that tell about the label only together."""

import numpy as np
from scipy.special import chdtri

from featuregym.data.binning import bin_by_rank
from featuregym.data.table import Table
from featuregym.kernels.bits import count_bits
from featuregym.kernels.compiling import inlined, kernel

MOST_COLUMNS = 2000
_MOST_CLASSES = 6
_LEAST_ROWS_A_CELL = 3
_FALSE_ALARMS = 0.05
_PAIRS_AT_ONCE = 200_000


def telling_pairs(sample: Table, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each feature's best partner among `features`, and what the two know beyond what each knows alone.

    That is a share of the label's entropy, and zero unless it is more than the best pair of noise would reach. Each
    column is cut into three levels and held as bits, so a pair costs a few counts of bits for every 64 rows.
    """
    labels = np.unique(sample.labels % _MOST_CLASSES, return_inverse=True)[1]
    sizes, n, width = np.bincount(labels), sample.n_rows, len(features)
    partners, strengths = np.arange(sample.n_features), np.zeros(sample.n_features)
    if width < 2 or len(sizes) < 2 or n < 9 * _LEAST_ROWS_A_CELL * len(sizes):
        return partners, strengths
    levels = np.minimum(bin_by_rank(sample.columns(features), 3), 2)
    # Each class fills whole words.
    word_starts = np.append(0, np.cumsum(-(-sizes // 64)))
    order = np.argsort(labels, kind="stable")
    slots = np.arange(n) + (64 * word_starts[:-1] - (np.cumsum(sizes) - sizes))[labels[order]]
    flags = np.zeros((width, 2, 64 * word_starts[-1]), bool)
    flags[:, :, slots] = levels[:, None, order] == np.arange(2)[:, None]
    bits = np.packbits(flags, axis=2).view(np.uint64)
    counts = np.add.reduceat(np.bitwise_count(bits).astype(np.int64), word_starts[:-1], axis=2)
    terms = np.arange(n + 1) * np.log(np.maximum(np.arange(n + 1), 1))  # x log x

    by_level = np.concatenate([counts, sizes - counts.sum(axis=1, keepdims=True)], axis=1)
    entropy = terms[n] - terms[sizes].sum()
    alone = entropy + terms[by_level].sum(axis=(1, 2)) - terms[by_level.sum(axis=2)].sum(axis=1)
    best, partner = np.zeros(width), np.arange(width)
    step = max(1, _PAIRS_AT_ONCE // width)
    for start in range(0, width, step):
        _screen(
            bits, counts, sizes, word_starts, terms, alone - entropy / 2, start, min(start + step, width), best, partner
        )
    luck = 1.1 * chdtri(4 * (len(sizes) - 1), _FALSE_ALARMS / (width * (width - 1) / 2)) / 2
    partners[features], strengths[features] = features[partner], np.where(best > luck, best / entropy, 0)
    return partners, strengths


@kernel
def _screen(
    bits: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    word_starts: np.ndarray,
    terms: np.ndarray,
    alone: np.ndarray,
    start: int,
    stop: int,
    best: np.ndarray,
    partner: np.ndarray,
) -> None:
    """Raise `best` to each pair's information about the label, less that of its members, in nats times rows."""
    for a in range(start, stop):
        a0, a1 = bits[a, 0], bits[a, 1]
        for b in range(a):
            b0, b1 = bits[b, 0], bits[b, 1]
            gain, t00, t01, t10, t11, ta0, ta1, tb0, tb1, rows = -alone[a] - alone[b], 0, 0, 0, 0, 0, 0, 0, 0, 0
            for label in range(len(sizes)):
                n00 = n01 = n10 = n11 = 0
                for word in range(np.uint64(word_starts[label]), np.uint64(word_starts[label + 1])):
                    n00, n01 = n00 + count_bits(a0[word] & b0[word]), n01 + count_bits(a0[word] & b1[word])
                    n10, n11 = n10 + count_bits(a1[word] & b0[word]), n11 + count_bits(a1[word] & b1[word])
                na0, na1, nb0, nb1 = counts[a, 0, label], counts[a, 1, label], counts[b, 0, label], counts[b, 1, label]
                gain += _sum_terms(terms, n00, n01, n10, n11, na0, na1, nb0, nb1, sizes[label])
                t00, t01, t10, t11, rows = t00 + n00, t01 + n01, t10 + n10, t11 + n11, rows + sizes[label]
                ta0, ta1, tb0, tb1 = ta0 + na0, ta1 + na1, tb0 + nb0, tb1 + nb1
            gain -= _sum_terms(terms, t00, t01, t10, t11, ta0, ta1, tb0, tb1, rows)
            if gain > best[a]:
                best[a], partner[a] = gain, b
            if gain > best[b]:
                best[b], partner[b] = gain, a


@inlined
def _sum_terms(
    terms: np.ndarray, n00: int, n01: int, n10: int, n11: int, a0: int, a1: int, b0: int, b1: int, n: int
) -> float:
    """Sum over the nine cells of a pair. Four of them and the margins give the rest."""
    rest = n - a0 - a1 - b0 - b1 + n00 + n01 + n10 + n11
    summed = 0.0
    for cell in (n00, n01, n10, n11, a0 - n00 - n01, a1 - n10 - n11, b0 - n00 - n10, b1 - n01 - n11, rest):
        summed += terms[np.uint64(cell)]
    return summed
