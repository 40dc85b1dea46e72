"""What could be measured in place of a chosen feature."""

from collections.abc import Hashable, Sequence

import numpy as np

from featuregym.data.table import Table
from featuregym.lcs.clusters.dissimilarity import binned_entropies

MOST_STAND_INS = 3
LEAST_SHARED = 0.2


def stand_ins(table: Table, chosen: Sequence[Hashable]) -> dict[Hashable, list[tuple[Hashable, float]]]:
    """Return, for each chosen feature, the others that hold the largest share of its information."""
    positions, entropies = table.schema.positions(chosen), binned_entropies(table)
    alone, found = entropies.corrected(), {}
    for j in positions:
        shared = (alone[j] + alone - entropies.corrected(entropies.levels[j])) / max(alone[j], 1e-9)
        shared[list(positions)] = 0
        best = np.argsort(-shared, kind="stable")[:MOST_STAND_INS]
        names = table.schema.names
        found[names[j]] = [(names[i], min(float(shared[i]), 1.0)) for i in best if shared[i] >= LEAST_SHARED]
    return found
