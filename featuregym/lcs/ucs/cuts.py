"""Where a number is cut into levels. Each cut is a short decimal between two training values."""

import numpy as np

from featuregym.data.table import Table
from featuregym.kernels.compiling import inlined, kernel

_SAMPLE_ROWS = 4000
_MOST_TELLING = 15
_LEAST_CHI_SQUARED = 16.0  # Beyond twice its degrees of freedom.
_SHARP_RUN = 5  # Rows of one class on one side of a cut, with none of it among as many on the other.


def place_cuts(table: Table, features: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to `most` ascending cuts for each of `features`, padded to 64 with infinity."""
    sample = table.sample(_SAMPLE_ROWS, rng, least=200)
    columns = np.array(sample.values[:, features].T, np.float64, order="C")
    cuts, gaps = np.full((len(features), 64), np.inf), np.zeros((len(features), 64, 2))
    _find_cuts(columns, np.argsort(columns, axis=1), sample.labels.astype(np.int64), most, cuts, gaps)
    if sample is not table:  # A sharp change lies somewhere among the rows that the sample skipped.
        for i, place in np.argwhere(gaps[:, :, 0] < gaps[:, :, 1]):
            column, (low, high) = table.values[:, features[i]], gaps[i, place]
            rows = np.flatnonzero((column >= low) & (column <= high))
            rows = rows[np.argsort(column[rows], kind="stable")]
            values, labels = column[rows].astype(np.float64), table.labels[rows].astype(np.int64)
            if after := _best_split(values, labels, 0, len(rows), np.zeros((2, table.n_classes)))[0]:
                cuts[i, place] = _short_decimal(values[after - 1], values[after])
    return cuts


@kernel
def _find_cuts(
    columns: np.ndarray, orders: np.ndarray, labels: np.ndarray, most: int, cuts: np.ndarray, gaps: np.ndarray
) -> None:
    """Fill `cuts`. For one at which the class changes sharply, `gaps` gets the values on either side."""
    n_rows, n_classes = len(labels), labels.max() + 1
    values, classes, room = np.empty(n_rows), np.empty(n_rows, np.int64), np.zeros((2, n_classes))
    is_telling, spans = np.zeros(n_rows + 1, np.bool_), np.empty((2 * _MOST_TELLING + 1, 2), np.int64)
    for j in range(len(columns)):
        n, n_gaps = 0, 0
        while n < n_rows and not np.isnan(columns[j, orders[j, n]]):
            values[n], classes[n], is_telling[n] = columns[j, orders[j, n]], labels[orders[j, n]], False
            n_gaps += n > 0 and values[n] > values[n - 1]
            n += 1
        spans[0, 0], spans[0, 1], n_spans, n_telling = 0, n, 1, 0
        for span in range(len(spans)):
            if span < n_spans and n_telling < _MOST_TELLING and n_gaps > most:
                start, stop = spans[span, 0], spans[span, 1]
                after, chi_squared = _best_split(values, classes, start, stop, room)
                if chi_squared > _LEAST_CHI_SQUARED + 2 * (n_classes - 1):
                    spans[n_spans, 0], spans[n_spans, 1] = start, after
                    spans[n_spans + 1, 0], spans[n_spans + 1, 1] = after, stop
                    is_telling[after], n_spans, n_telling = True, n_spans + 2, n_telling + 1
        n_cuts, last, floor, was_telling = 0, 0, values[0], True
        for i in range(1, n):
            n_free = most - n_cuts - n_telling
            is_due = n_gaps <= most or is_telling[i] or (n_free > 0 and (i - last) * (n_free + 1) >= n - last)
            if not is_due or values[i] <= values[i - 1]:
                continue
            is_sharp = is_telling[i] and _is_sharp(classes, i, n)
            reach = 0 if is_sharp or n_gaps <= most else n // (2 * most)
            for step in range(1, reach + 1):  # It must leave the next telling cut its place.
                if i + step < n and is_telling[i + step]:
                    reach = min(reach, step - 1)
            # A cut just short of a sharp one would look as good in a sample of the rows, and is not.
            if is_sharp and not was_telling and n_cuts and cuts[j, n_cuts - 1] > values[max(i - n // (2 * most), 0)]:
                n_cuts, floor = n_cuts - 1, values[i - 1]
                cuts[j, n_cuts] = np.inf
            low, high = max(values[max(i - 1 - reach, 0)], floor), values[min(i + reach, n - 1)]
            n_telling, last, was_telling = n_telling - is_telling[i], i, is_telling[i]
            if low < high:
                floor = cuts[j, n_cuts] = _short_decimal(low, high)
                if n_cuts and cuts[j, n_cuts] <= cuts[j, n_cuts - 1]:
                    cuts[j, n_cuts] = np.inf
                    continue
                if is_sharp:
                    gaps[j, n_cuts, 0], gaps[j, n_cuts, 1] = low, high
                    floor = high
                n_cuts += 1


@inlined
def _is_sharp(classes: np.ndarray, after: int, n: int) -> bool:
    for first, step in ((after, 1), (after - 1, -1)):
        is_sharp = True
        for i in range(_SHARP_RUN):
            own, other = first + i * step, first - (i + 1) * step
            is_sharp &= not 0 <= own < n or classes[own] == classes[first]
            is_sharp &= not 0 <= other < n or classes[other] != classes[first]
        if is_sharp:
            return True
    return False


@kernel(allocates=False)
def _best_split(values: np.ndarray, classes: np.ndarray, start: int, stop: int, room: np.ndarray) -> tuple[int, float]:
    """Return the row before which a cut has the largest chi-squared, which heeds a rare class, and that value."""
    for label in range(room.shape[1]):
        room[0, label] = room[1, label] = 0
    for i in range(start, stop):
        room[0, classes[i]] += 1
    n, left, right, best, after = float(stop - start), 0.0, float(stop - start), 0.0, 0
    for i in range(start, stop - 1):
        size, moved = room[0, classes[i]], room[1, classes[i]]
        left, right = left + (2 * moved + 1) / size, right - (2 * (size - moved) - 1) / size
        room[1, classes[i]] += 1
        chi_squared = n * (left / (i + 1 - start) + right / (stop - i - 1) - 1)
        if chi_squared > best and values[i] < values[i + 1]:
            best, after = chi_squared, i + 1
    return after, best


@kernel(allocates=False)
def _short_decimal(low: float, high: float) -> float:
    """Return a number with few digits near the middle of two others."""
    middle, reach = low / 2 + high / 2, (high / 2 - low / 2) * 0.9
    coarsest = np.floor(np.log10(reach)) + 2
    for finer in range(3):
        exponent = coarsest - finer
        unit = 10.0 ** abs(exponent)
        cut = np.rint(middle * unit) / unit if exponent < 0 else np.rint(middle / unit) * unit
        if abs(cut - middle) <= reach and low < cut < high:
            return cut + 0.0
    return low
