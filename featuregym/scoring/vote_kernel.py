"""The kernel of the neighbour vote. A vector holds 64 rows to be predicted, and their neighbours come one by one."""

from typing import Any, NamedTuple

import numpy as np

from featuregym.kernels.compiling import inlined, kernel
from featuregym.kernels.lanes import WIDTH, equal, load, splat, store, total, where_less

# Points this far apart are different categories, or a number and a missing cell.
SPACING = 128.0
_FAR = SPACING**2 / 2
_TINY = 1e-18  # Weights stay above this, because arithmetic on subnormal numbers is slow.


class Voters(NamedTuple):
    """Rows sorted by class. For a label that is a number, they are all of one class.

    Rows that are only predicted may follow them in `points`, `groups` and `targets`.
    """

    points: np.ndarray  # (features, rows)
    apart: np.ndarray  # (features): the squared distance between points that are `SPACING` apart
    masses: np.ndarray  # (rows)
    groups: np.ndarray  # (rows)
    targets: np.ndarray  # (rows): the class or the number
    class_starts: np.ndarray  # (classes + 1)
    prior: float  # a vote that each class, or the mean, always gets


class Queries(NamedTuple):
    """The rows to be predicted, in whole blocks of 64."""

    rows: np.ndarray  # (queries)
    weights: np.ndarray  # (queries): in the loss; zero for padding
    shares: np.ndarray  # (blocks, classes, 64): one over a class's mass outside the query's group


@kernel
def vote_losses(
    voters: Voters, queries: Queries, features: np.ndarray, sharpness: float, n_shared: int, losses: np.ndarray
) -> None:
    """Add to `losses[i]` the loss of the first `n_shared` features together with feature `n_shared + i`.

    The product over the shared features is made once for each block, so a candidate costs one pass over the rows.
    """
    n_rows, g = len(voters.masses), splat(sharpness)
    shared, own = np.empty(n_rows * WIDTH, np.float32), np.empty(WIDTH, np.float32)
    for block in range(len(queries.rows) // WIDTH):
        groups = _gather(voters.groups, queries.rows, block, own)
        for row in range(n_rows):
            store(shared, row, splat(voters.masses[row]) * (splat(1) - equal(groups, splat(voters.groups[row]))))
        for i in range(n_shared):
            column, apart = voters.points[features[i]], splat(voters.apart[features[i]])
            x = _gather(column, queries.rows, block, own)
            for row in range(n_rows):
                weight = load(shared, row) * _likeness(x, column[row], g, apart)
                store(shared, row, where_less(weight, splat(_TINY), splat(0), weight))
        targets = _gather(voters.targets, queries.rows, block, own)
        for i in range(n_shared, len(features)):
            column, apart = voters.points[features[i]], splat(voters.apart[features[i]])
            x = _gather(column, queries.rows, block, own)
            if len(voters.class_starts) == 2:
                loss = _squared_error(voters, queries, block, shared, column, x, g, apart, targets)
            else:
                loss = _brier(voters, queries, block, shared, column, x, g, apart, targets)
            losses[i - n_shared] += total(loss * load(queries.weights, block))


@inlined
def _gather(values: np.ndarray, rows: np.ndarray, block: int, room: np.ndarray) -> Any:
    for lane in range(WIDTH):
        room[lane] = values[rows[block * WIDTH + lane]]
    return load(room, 0)


@inlined
def _likeness(x: Any, point: float, g: Any, apart: Any) -> Any:
    """Return (1 + g d²) to the power −4."""
    gap = x - splat(point)
    squared = gap * gap
    near = splat(1) / (splat(1) + g * where_less(squared, splat(_FAR), squared, apart))
    near = near * near
    return near * near


@inlined
def _brier(
    voters: Voters, queries: Queries, block: int, shared: Any, column: Any, x: Any, g: Any, apart: Any, targets: Any
) -> Any:
    n_classes = len(voters.class_starts) - 1
    cast, squares, right = splat(0), splat(0), splat(0)
    for label in range(n_classes):
        vote = splat(0)
        for row in range(np.uint64(voters.class_starts[label]), np.uint64(voters.class_starts[label + 1])):
            vote = vote + load(shared, row) * _likeness(x, column[row], g, apart)
        vote = vote * load(queries.shares, block * n_classes + label) + splat(voters.prior)
        cast, squares, right = cast + vote, squares + vote * vote, right + vote * equal(targets, splat(label))
    return squares / (cast * cast) - splat(2) * right / cast + splat(1)


@inlined
def _squared_error(
    voters: Voters, queries: Queries, block: int, shared: Any, column: Any, x: Any, g: Any, apart: Any, targets: Any
) -> Any:
    cast, weighted = splat(0), splat(0)
    for row in range(len(voters.masses)):
        weight = load(shared, row) * _likeness(x, column[row], g, apart)
        cast, weighted = cast + weight, weighted + weight * splat(voters.targets[row])
    share = load(queries.shares, block)
    error = weighted * share / (cast * share + splat(voters.prior)) - targets
    return error * error
