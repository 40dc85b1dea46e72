"""How unlike each other the features of a table are."""

from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from featuregym._base.errors import InputError
from featuregym._base.text import listing
from featuregym.data.binning import MAX_TEXT_LEVELS, bin_by_rank
from featuregym.data.sampling import borrowed_global_rng
from featuregym.data.table import Table
from featuregym.kernels.threads import thread_map
from featuregym.scoring.entropies import Entropies

MAX_FEATURES = 5000
MAX_KNN_FEATURES = 300
_LARGE = 2000


def filled_columns(table: Table, user: str, two_valued_text: bool = False) -> np.ndarray:
    """Return the features as rows of numbers, with the mean for a missing cell."""
    text = [j for j in table.schema.categories if table.schema.n_codes(j) > 2 or not two_valued_text]
    if text:
        names = listing(table.schema.names[j] for j in text)
        raise InputError(f"{user} needs numbers, but these columns hold text: {names}. Use dissimilarity='vi'.")
    columns = np.array(table.values.T, np.float64, order="C")
    missing = np.isnan(columns)
    means = np.where(missing, 0, columns).sum(axis=1) / np.maximum((~missing).sum(axis=1), 1)
    return np.where(missing, means[:, None], columns)


def euclidean(table: Table, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """The distance between two columns as they stand, as in the paper. It follows their units."""
    from scipy.spatial.distance import pdist, squareform

    return squareform(pdist(filled_columns(table, "Euclidean distance")))


def correlation(table: Table, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """One less the absolute value of Pearson's correlation."""
    from scipy.spatial.distance import pdist, squareform

    distances = pdist(filled_columns(table, "Correlation", two_valued_text=True), "correlation")
    return squareform(1 - np.abs(1 - np.nan_to_num(distances, nan=1.0)))


def variation_of_information(table: Table, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """H(a | b) + H(b | a) in bits, on bins of equal count: a true metric, for any kind of column."""
    return _variation(_joint_entropies(binned_entropies(table), n_threads))


def normalised_variation(table: Table, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """The same as a share of H(a, b). Also a metric; unrelated features are 1 apart however little they vary."""
    joint = _joint_entropies(binned_entropies(table), n_threads)
    return np.divide(_variation(joint), joint, out=joint, where=joint > 0)


def knn_variation(table: Table, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """The authors' estimate, from npeet's differential entropies, clipped at zero. It follows the units."""
    if is_nominal(table):
        return _variation(_joint_entropies(Entropies(bin_by_rank(table, MAX_TEXT_LEVELS)), n_threads))
    if table.n_features > MAX_KNN_FEATURES:
        raise InputError(f"dissimilarity='vi-knn' has a limit of {MAX_KNN_FEATURES} features. Use 'vi'.")
    joint = np.diag(knn_entropies(table, [(j,) for j in range(table.n_features)], rng))
    pairs = list(combinations(range(table.n_features), 2))
    above = np.triu_indices(table.n_features, 1)
    joint[above] = joint.T[above] = knn_entropies(table, pairs, rng)
    return _variation(joint)


def knn_entropies(table: Table, groups: list, rng: np.random.Generator) -> np.ndarray:
    """Return npeet's estimate of the joint entropy of each group of features."""
    from npeet_plus import entropy

    if table.n_rows <= 3:
        raise InputError("dissimilarity='vi-knn' needs at least 4 rows.")
    columns = filled_columns(table, "On a table that is not all nominal, dissimilarity='vi-knn'")
    # npeet breaks ties with noise of 1e-10, which is lost in the rounding of large values.
    for column in columns:
        if (size := np.abs(column).max()) > _LARGE:
            column += 1e-10 * size / _LARGE * rng.random(len(column))
    with borrowed_global_rng(rng):
        return np.array([entropy(columns[list(group)].T) for group in groups])


def is_nominal(table: Table) -> bool:
    """Return whether a table has text, and only a few values in any other column."""
    numeric = (table.values[:, j] for j in range(table.n_features) if j not in table.schema.categories)
    return bool(table.schema.categories) and all(len(np.unique(column)) <= MAX_TEXT_LEVELS for column in numeric)


def binned_entropies(table: Table) -> Entropies:
    """Bin a table so as to leave about five rows to a cell of two features."""
    return Entropies(bin_by_rank(table, int(np.clip(np.sqrt(table.n_rows / 5), 2, 10))))


def _joint_entropies(entropies: Entropies, n_threads: int) -> np.ndarray:
    joint = np.empty((len(entropies.levels),) * 2)

    def fill(j: int) -> None:
        joint[j, j:] = joint[j:, j] = entropies.joint(entropies.levels[j], slice(j, None))[0] / np.log(2)

    thread_map(fill, range(len(joint)), n_threads)
    return joint


def _variation(joint: np.ndarray) -> np.ndarray:
    variation = 2 * joint
    variation -= np.add.outer(np.diag(joint), np.diag(joint))
    variation[variation < 1e-12] = 0
    return variation


class Dissimilarity(NamedTuple):
    """A measure, and the value under which two features are much alike, if it has an absolute scale."""

    measure: Callable[[Table, np.random.Generator, int], np.ndarray]
    alike_below: float | None = None


# Both thresholds stand for a correlation of about 0.9.
DISSIMILARITIES = {
    "euclidean": Dissimilarity(euclidean),
    "vi": Dissimilarity(variation_of_information),
    "nvi": Dissimilarity(normalised_variation, 0.8),
    "vi-knn": Dissimilarity(knn_variation),
    "correlation": Dissimilarity(correlation, 0.1),
}
