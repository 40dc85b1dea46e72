"""The k-means kernel: greedy k-means++ and Lloyd's iterations, with scikit-learn's stopping rule.

Rows travel in blocks of 64, stored coordinate by coordinate, so that one vector holds one coordinate
of a whole block. Nothing here sees the labels.
"""

from typing import Any, NamedTuple

import numpy as np

from featuregym.kernels.bits import ONE, count_bits, lowest_bit
from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.draws import roulette, uniform
from featuregym.kernels.lanes import WIDTH, differing, equal, load, splat, store, total, where_less

MAX_ITERATIONS = 300
TOLERANCE = 1e-4


class Work(NamedTuple):
    """The arrays of one k-means problem."""

    points: np.ndarray  # (blocks, coordinates, 64): the weighted rows
    present: np.ndarray  # (blocks × 64): 1 for a row, 0 for padding
    clusters: np.ndarray  # (blocks × 64): each row's cluster number
    distances: np.ndarray  # (blocks × 64): to the nearest centroid so far, while seeding
    potentials: np.ndarray  # (blocks): the sums of those distances
    centroids: np.ndarray  # (k, coordinates)
    sums: np.ndarray  # (k, coordinates): of each cluster's rows, in float64
    sizes: np.ndarray  # (k)
    stream: np.ndarray  # (1): the random state


@kernel
def cluster_metrics(
    columns: np.ndarray,
    n_rows: int,
    coordinates: np.ndarray,
    scales: np.ndarray,
    seeds: np.ndarray,
    n_init: int,
    max_iterations: int,
    centroids: np.ndarray,
    clusters: np.ndarray,
    inertias: np.ndarray,
) -> None:
    """Cluster the rows under each metric, and keep the tightest of `n_init` restarts.

    Metric `m` multiplies row `coordinates[i]` of `columns` by `scales[m, i]`, and ignores those whose
    scale is zero. The last three arguments receive one result a metric. With ``n_init=0``, Lloyd's
    iterations start from the given `centroids`.
    """
    n_blocks, k = columns.shape[1] // WIDTH, centroids.shape[1]
    storage = _aligned((len(coordinates) + 3) * n_blocks * WIDTH)
    padded = n_blocks * WIDTH
    present, assigned, distances = (
        storage[:padded],
        storage[padded : 2 * padded],
        storage[2 * padded : 3 * padded],
    )
    for row in range(padded):
        present[row] = row < n_rows
    active = np.empty(len(coordinates), np.int64)
    for m in range(len(scales)):
        d = 0
        for i in range(len(coordinates)):
            if scales[m, i] != 0:
                active[d] = i
                d += 1
        work = Work(
            storage[3 * padded : (3 + d) * padded].reshape(n_blocks, d, WIDTH),
            present,
            assigned,
            distances,
            np.empty(n_blocks),
            np.empty((k, d), np.float32),
            np.empty((k, d)),
            np.empty(k),
            np.empty(1, np.uint64),
        )
        work.stream[0] = seeds[m]
        tolerance = TOLERANCE * _weigh(work, columns, coordinates, scales[m], active) / (n_rows * max(d, 1))
        for restart in range(max(n_init, 1)):
            if n_init:
                _seed_centroids(work, n_rows)
            else:
                for c in range(k):
                    for f in range(d):
                        work.centroids[c, f] = centroids[m, c, active[f]]
            inertia = _lloyd(work, tolerance, max_iterations)
            if restart == 0 or inertia < inertias[m]:
                inertias[m] = inertia
                for row in range(n_rows):
                    clusters[m, row] = assigned[row]
                for c in range(k):
                    for f in range(d):
                        centroids[m, c, active[f]] = work.centroids[c, f]


@kernel
def _aligned(size: int) -> np.ndarray:
    """Return floats that start on a cache line, since a vector that straddles two costs two loads."""
    storage = np.empty(size + 16, np.float32)
    skip = (64 - np.int64(storage.ctypes.data) % 64) // 4
    return storage[skip : skip + size]


@kernel
def _weigh(work: Work, columns: np.ndarray, coordinates: np.ndarray, scales: np.ndarray, active: np.ndarray) -> float:
    """Fill `work.points`, and return their sum of squares. `columns` is centred."""
    n_blocks, d, _ = work.points.shape
    squares = 0.0
    for f in range(d):
        scale = splat(scales[active[f]])
        for block in range(n_blocks):
            x = load(columns, coordinates[active[f]] * n_blocks + block) * scale
            store(work.points, block * d + f, x)
            squares += total(x * x)
    return squares


@inlined
def _distance(points: np.ndarray, block: int, centroids: np.ndarray, c: int) -> Any:
    """Return the squared distances from a block's rows to one centroid."""
    d = points.shape[1]
    distance = splat(0)
    for f in range(d):
        gap = load(points, block * d + f) - splat(centroids[c, f])
        distance = distance + gap * gap
    return distance


@inlined
def _two_distances(points: np.ndarray, block: int, centroids: np.ndarray, c: int) -> Any:
    """Return those to centroids `c` and ``c + 1``, which share each load."""
    d = points.shape[1]
    first = second = splat(0)
    for f in range(d):
        x = load(points, block * d + f)
        gap, other = x - splat(centroids[c, f]), x - splat(centroids[c + 1, f])
        first, second = first + gap * gap, second + other * other
    return first, second


@kernel
def _seed_centroids(work: Work, n_rows: int) -> None:
    """k-means++: draw a few rows by squared distance, and keep the one that lowers the potential most."""
    points, centroids, distances, potentials = work.points, work.centroids, work.distances, work.potentials
    n_blocks, d, _ = points.shape
    n_trials = 2 + int(np.log(len(centroids)))
    for block in range(n_blocks):
        store(distances, block, load(work.present, block) * splat(3e38))
    potential = 0.0
    for c in range(len(centroids)):
        best_row, lowest = int(uniform(work.stream) * n_rows), np.inf
        for _ in range(n_trials if potential > 0 else 0):
            row = min(roulette(distances, potentials, uniform(work.stream) * potential), n_rows - 1)
            for f in range(d):
                centroids[c, f] = points[row >> 6, f, row & 63]
            remaining = splat(0)
            for block in range(n_blocks):
                old, new = load(distances, block), _distance(points, block, centroids, c)
                remaining = remaining + where_less(new, old, new, old)
            if total(remaining) < lowest:
                best_row, lowest = row, total(remaining)
        for f in range(d):
            centroids[c, f] = points[best_row >> 6, f, best_row & 63]
        potential = 0.0
        for block in range(n_blocks if c + 1 < len(centroids) else 0):
            old, new = load(distances, block), _distance(points, block, centroids, c)
            nearer = where_less(new, old, new, old)
            store(distances, block, nearer)
            potentials[block] = total(nearer)
            potential += potentials[block]


@kernel
def _lloyd(work: Work, tolerance: float, max_iterations: int) -> float:
    """Alternate assignment and recentring until the centroids settle; return the inertia."""
    centroids, sums, sizes = work.centroids, work.sums, work.sizes
    for block in range(len(work.points)):
        store(work.clusters, block, splat(-1))
    for c in range(len(centroids)):
        sizes[c] = 0
        for f in range(centroids.shape[1]):
            sums[c, f] = 0
    for _ in range(max_iterations):
        inertia, any_moved = _assign(work)
        if not any_moved:
            return inertia
        shift = 0.0
        for c in range(len(centroids)):
            # An empty cluster keeps its place.
            if sizes[c] > 0:
                share = 1 / sizes[c]
                for f in range(centroids.shape[1]):
                    centre = np.float32(sums[c, f] * share)
                    shift += (centre - centroids[c, f]) ** 2
                    centroids[c, f] = centre
        if shift <= tolerance:
            break
    return _assign(work)[0]


@kernel
def _assign(work: Work) -> tuple[float, bool]:
    """Give each row to its nearest centroid, and update the sums for the rows that moved."""
    points, centroids, clusters, sums, sizes = (
        work.points,
        work.centroids,
        work.clusters,
        work.sums,
        work.sizes,
    )
    n_blocks, d, _ = points.shape
    k = len(centroids)
    inertia, any_moved = 0.0, False
    previous = work.distances  # Free once the centroids are seeded.
    for block in range(n_blocks):
        least, nearest = _distance(points, block, centroids, 0) if k % 2 else splat(np.inf), splat(0)
        for c in range(k % 2, k, 2):
            first, second = _two_distances(points, block, centroids, c)
            nearest = where_less(first, least, splat(c), nearest)
            least = where_less(first, least, first, least)
            nearest = where_less(second, least, splat(c + 1), nearest)
            least = where_less(second, least, second, least)
        present, before = load(work.present, block), load(clusters, block)
        inertia += total(least * present)
        nearest = where_less(splat(0), present, nearest, before)
        moved = differing(nearest, before)
        if not moved:
            continue
        any_moved = True
        store(clusters, block, nearest)
        if count_bits(moved) > 2 * k:
            for c in range(k):
                change = equal(nearest, splat(c)) - equal(before, splat(c))
                sizes[c] += total(change)
                for f in range(d):
                    sums[c, f] += total(change * load(points, block * d + f))
            continue
        store(previous, 0, before)
        while moved:
            lane = np.uint64(lowest_bit(moved))
            moved &= moved - ONE
            old, new = int(previous[lane]), np.uint64(clusters[np.uint64(block * WIDTH) + lane])
            sizes[new] += 1
            for f in range(d):
                sums[new, f] += points[block, f, lane]
            if old >= 0:
                sizes[old] -= 1
                for f in range(d):
                    sums[old, f] -= points[block, f, lane]
    return inertia, any_moved
