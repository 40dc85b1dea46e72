"""Entropies of binned features."""

import numpy as np

from featuregym.data.binning import bin_by_rank
from featuregym.data.table import Table
from featuregym.kernels.compiling import kernel


class Entropies:
    """Joint entropies, in nats, of the rows of a uint8 array of levels with other codes."""

    def __init__(self, levels: np.ndarray) -> None:
        self.levels = levels
        self.n_levels = levels.max(axis=1).astype(np.int64) + 1
        shares = np.arange(levels.shape[1] + 1) / levels.shape[1]
        self._terms = -shares * np.log(np.where(shares > 0, shares, 1))

    @classmethod
    def for_labels(cls, table: Table) -> "Entropies":
        """Bin a table coarsely enough to count pairs of features against its classes."""
        return cls(bin_by_rank(table, int(np.clip((table.n_rows / table.n_classes / 4) ** 0.4, 3, 8))))

    def joint(self, codes: np.ndarray | None = None, features: slice = slice(None)) -> np.ndarray:
        """Return, for each of `features`, its entropy together with `codes` and the cells they fill."""
        levels = self.levels[features]
        codes = np.zeros(levels.shape[1], np.uint32) if codes is None else codes.astype(np.uint32)
        result = np.empty((2, len(levels)))
        _joint(levels, self.n_levels[features], codes, int(codes.max()) + 1, self._terms, result)
        return result

    def information(self, labels: np.ndarray) -> np.ndarray:
        """Return each feature's mutual information with the classes, as a share of their entropy."""
        return 1 - (self.corrected(labels) - self.corrected()) / self.of(labels)

    def of(self, codes: np.ndarray) -> float:
        """Return the corrected entropy of `codes` alone, kept above zero so that it can divide."""
        sizes = np.bincount(codes)
        return max(self._terms[sizes].sum() + (np.count_nonzero(sizes) - 1) / (2 * len(codes)), 1e-9)

    def corrected(self, codes: np.ndarray | None = None) -> np.ndarray:
        """Return joint entropies with Miller and Madow's correction for a small sample."""
        entropy, cells = self.joint(codes)
        return entropy + (cells - 1) / (2 * self.levels.shape[1])


@kernel
def _joint(
    levels: np.ndarray,
    n_levels: np.ndarray,
    codes: np.ndarray,
    n_codes: int,
    terms: np.ndarray,
    result: np.ndarray,
) -> None:
    counts = np.zeros(256 * n_codes, np.uint32)
    for j in range(len(levels)):
        width, column = np.uint32(n_levels[j]), levels[j]
        for row in range(len(codes)):
            counts[codes[row] * width + column[row]] += 1
        entropy, cells = 0.0, 0
        for cell in range(n_codes * n_levels[j]):
            entropy += terms[counts[cell]]
            cells += counts[cell] > 0
            counts[cell] = 0
        result[0, j], result[1, j] = entropy, cells
