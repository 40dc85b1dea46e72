"""k-medoids: greedy seeding, then eager swaps (Schubert and Rousseeuw's FasterPAM)."""

import numpy as np

from featuregym.kernels.compiling import kernel


def k_medoids(distances: np.ndarray, k: int) -> np.ndarray:
    """Return each point's cluster. No single swap of a medoid lowers the summed distance, and none is empty."""
    medoids = np.empty(k, np.int64)
    _seed(distances, medoids)
    while _swap_pass(distances, medoids):
        pass
    labels = distances[medoids].argmin(axis=0)
    labels[medoids] = np.arange(k)  # Two medoids may be duplicates.
    return labels


@kernel
def _seed(distances: np.ndarray, medoids: np.ndarray) -> None:
    nearest, taken = np.full(len(distances), np.inf), np.zeros(len(distances), np.bool_)
    for place in range(len(medoids)):
        lowest = np.inf
        for candidate in range(len(distances)):
            cost = 0.0
            for point in range(len(distances)):
                cost += min(nearest[point], distances[candidate, point])
            if cost < lowest and not taken[candidate]:
                medoids[place], lowest = candidate, cost
        taken[medoids[place]] = True
        for point in range(len(distances)):
            nearest[point] = min(nearest[point], distances[medoids[place], point])


@kernel
def _swap_pass(distances: np.ndarray, medoids: np.ndarray) -> bool:
    """Offer each point the place of the medoid that it would best replace; return whether any took it."""
    n = len(distances)
    owner, first, second = np.empty(n, np.int64), np.empty(n), np.empty(n)
    swapped, stale = False, True
    for candidate in range(n):
        for point in range(n if stale else 0):
            first[point] = second[point] = np.inf
            for place in range(len(medoids)):
                distance = distances[medoids[place], point]
                if distance < first[point]:
                    owner[point], first[point], second[point] = place, distance, first[point]
                else:
                    second[point] = min(second[point], distance)
        gain, losses = 0.0, np.zeros(len(medoids))
        for point in range(n):
            distance = distances[candidate, point]
            if distance < first[point]:
                gain += first[point] - distance
            else:
                losses[owner[point]] += min(distance, second[point]) - first[point]
        place = int(np.argmin(losses))
        stale = gain > losses[place] * (1 + 1e-9)
        if stale:
            medoids[place], swapped = candidate, True
    return swapped
