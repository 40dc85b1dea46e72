"""Full metric matrices. Each is held as a factor F, so that the matrix F Fᵀ is always positive semi-definite."""

import numpy as np

from featuregym._base.errors import InputError
from featuregym.evolution.jde import JDE
from featuregym.scoring.kmeans_scorer import KMeansScorer

MATRICES = {"diagonal": False, "full": True}
MAX_COORDINATES = 256
POPULATION_SIZE = 12
_SHRINKAGE = 0.02  # Towards the identity, so that a direction with no spread within classes is not stretched for ever.


def informed_factors(kmeans: KMeansScorer, coordinates: np.ndarray) -> np.ndarray:
    """Return three factors from the class structure: one that makes the classes round, and two that
    then stretch the directions in which they lie apart, mildly and as discriminant analysis does."""
    if len(coordinates) > MAX_COORDINATES:
        raise InputError(
            f"matrix='full' has a limit of {MAX_COORDINATES} encoded columns, and this needs {len(coordinates)}. "
            "Set max_features."
        )
    points = kmeans.columns[coordinates, : len(kmeans.labels)].astype(np.float64)
    sums = np.array([np.bincount(kmeans.labels, column) for column in points])
    between = np.einsum("ic,jc->ij", sums, sums / kmeans.class_sizes) / points.shape[1]
    within = np.einsum("ir,jr->ij", points, points) / points.shape[1] - between
    spreads, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(spreads.clip(0) + _SHRINKAGE)
    gaps, directions = np.linalg.eigh(whitening.T @ between @ whitening)
    gaps = gaps.clip(0) / max(gaps.max(), 1e-12)
    stretches = np.ones_like(gaps), gaps**0.125 * (gaps > 1e-9), gaps**0.5
    return np.array([symmetric(whitening @ directions * stretch) for stretch in stretches])


def symmetric(factor: np.ndarray) -> np.ndarray:
    """Return the symmetric factor of the same matrix, scaled to a largest diagonal element of 1.

    Of all factors it keeps each output closest to its own input, so the outputs can keep their names.
    """
    axes, lengths, _ = np.linalg.svd(factor)
    root = axes * lengths @ axes.T
    size = np.sqrt((root**2).sum(axis=1).max())
    return root / size if size else np.eye(len(root))


def population_around(factors: np.ndarray, rng: np.random.Generator) -> JDE:
    """Return the given factors, and blends of them with a little noise. A vector holds a factor's elements."""
    vectors = factors.reshape(len(factors), -1)
    blends = rng.dirichlet(np.full(len(vectors), 0.5), POPULATION_SIZE - len(vectors)) @ vectors
    blends += rng.normal(0, 0.15 / np.sqrt(factors.shape[1]), blends.shape)
    return JDE(np.vstack([vectors, blends.clip(-1, 1)]), (-1.0, 1.0), rng)
