"""From votes to probabilities that held-out rows bear out."""

import numpy as np

_POWERS = np.array([0.02, 0.05, 0.1, 0.16, 0.25, 0.4, 0.6, 0.8, 1.0, 1.25, 1.6, 2.0, 2.6, 3.5, 5.0])
_FLOORS = (1e-9, 0.003, 0.02, 0.1, 0.4)  # Under the paper's high power of accuracy, even a tiny share says something.
_LEAST_ROWS = 5
_ROWS_TO_JUDGE = 12


def judging_weights(sizes: np.ndarray, balanced: bool) -> np.ndarray:
    """Return what each class counts in all, given their training rows. One of a few rows is too noisy to count much."""
    return np.minimum(sizes / _ROWS_TO_JUDGE, 1) ** 2 + 1e-12 if balanced else sizes + 1e-12


def from_shares(totals: np.ndarray, prior: np.ndarray, power: float, usual_power: float, floor: float) -> np.ndarray:
    """Return probabilities that keep the order of the votes; where there are none, the `prior`.

    Each goes with its class's share, plus `floor`, to a `power`: the `usual_power` where the commonest class wins.
    """
    cast = totals @ np.ones(len(prior))
    odds = totals / np.where(cast > 0, cast, 1)[:, None] + floor
    odds[cast == 0] = 1
    if floor:
        odds **= power if power == usual_power else np.where(_is_usual(totals, prior), usual_power, power)[:, None]
        odds /= (odds @ np.ones(len(prior)))[:, None]
    odds[cast == 0] = prior
    return odds


def log_losses(
    logits: np.ndarray, labels: np.ndarray, weights: np.ndarray, scales: np.ndarray, pivot: np.ndarray | float = 0.0
) -> np.ndarray:
    """Return the mean log loss with the logits' distance from `pivot` multiplied by each of `scales`.

    One row's worth of every label is doubted, so that a few rows that are all right cannot justify certainty.
    """
    gaps = np.array((logits - pivot).T, np.float32, order="C")
    gaps -= gaps.max(axis=0)
    pivots, scales = np.broadcast_to(pivot, len(gaps)).astype(np.float32), scales.astype(np.float32)
    doubt, weights = 1 / (len(labels) + 2), weights / weights.sum()
    right = (1 - doubt) * gaps[labels, np.arange(len(labels))] + doubt * gaps.mean(axis=0)
    fixed = (1 - doubt) * pivots[labels] + doubt * pivots.mean()
    sums = np.exp(pivots) @ np.exp(scales[:, None, None] * gaps)
    return np.log(sums) @ weights - scales * (right @ weights) - fixed @ weights


def fit_shares(
    totals: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Return the numbers of `from_shares` that suit some held-out votes best, and their log loss.

    With no `prior` the classes count equally, and there is one power.
    """
    shares = totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300)
    parts = [np.ones(len(labels), bool)]
    if prior is not None and min((usual := _is_usual(totals, prior)).sum(), (~usual).sum()) >= _LEAST_ROWS:
        parts = [~usual, usual]
    losses = np.array(
        [
            [log_losses(np.log(shares[rows] + floor), labels[rows], weights[rows], _POWERS) for rows in parts]
            for floor in _FLOORS
        ]
    )
    overall = losses.min(axis=2) @ [weights[rows].sum() / weights.sum() for rows in parts]
    powers = _POWERS[losses[overall.argmin()].argmin(axis=1)]
    return np.array([powers[0], powers[-1], _FLOORS[overall.argmin()]]), float(overall.min())


def _is_usual(totals: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return totals.argmax(axis=1) == prior.argmax()
