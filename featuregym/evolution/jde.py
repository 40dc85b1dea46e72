"""Self-adapting differential evolution: DE/rand/1/bin as in Brest et al. (2006)."""

from collections.abc import Callable, Sequence

import numpy as np

Fitness = Callable[[np.ndarray], np.ndarray]

MIN_POPULATION = 4
TAU = 0.1  # The chance that an individual draws a new F, and the chance that it draws a new CR.
F_RANGE = (0.1, 1.0)


class JDE:
    """A population that maximises a fitness, which scores a whole generation in one call.

    Parameters
    ----------
    vectors : ndarray of shape (population_size, n_dimensions)
        The first generation.
    bounds : tuple of float
        The range of every component.
    rng : numpy.random.Generator

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> jde = JDE(rng.uniform(-5, 5, (20, 2)), (-5, 5), rng)
    >>> for _ in range(100):
    ...     jde.step(lambda vectors: -((vectors - 2) ** 2).sum(axis=1))
    >>> jde.best.round(3)
    array([2., 2.])
    """

    def __init__(self, vectors: np.ndarray, bounds: tuple[float, float], rng: np.random.Generator) -> None:
        self.vectors, self.bounds, self.rng = vectors, bounds, rng
        self.F = np.full(len(vectors), 0.5)
        self.CR = np.full(len(vectors), 0.9)
        self.scores = np.empty(0)

    @property
    def best(self) -> np.ndarray:
        """The fittest vector."""
        return self.vectors[np.argmax(self.scores)] if len(self.scores) else self.vectors[0]

    def forget(self) -> None:
        """Have the next step score the parents again, because the fitness has changed."""
        self.scores = np.empty(0)

    def step(self, fitness: Fitness, active: Sequence[int] | np.ndarray | None = None) -> None:
        """Breed one generation. A trial that is no worse replaces its parent, and hands down its F and CR.

        If the fitness depends only on some `active` components, the others stay, since they could only drift.
        """
        rng, (size, n_dimensions) = self.rng, self.vectors.shape
        if not len(self.scores):
            self.scores = fitness(self.vectors)
        draws = rng.random((5, size))
        F = np.where(draws[0] < TAU, F_RANGE[0] + draws[1] * (F_RANGE[1] - F_RANGE[0]), self.F)
        CR = np.where(draws[2] < TAU, draws[3], self.CR)

        others = (rng.random((size, size)) + np.eye(size)).argsort(axis=1)[:, :3]
        base, plus, minus = self.vectors[others.T]
        mutants = (base + F[:, None] * (plus - minus)).clip(*self.bounds)

        crossed = rng.random((size, n_dimensions)) < CR[:, None]
        active = np.arange(n_dimensions) if active is None else np.asarray(active)
        crossed &= np.bincount(active, minlength=n_dimensions) > 0
        crossed[np.arange(size), active[(draws[4] * len(active)).astype(int)]] = True
        trials = np.where(crossed, mutants, self.vectors)

        scores = fitness(trials)
        won = scores >= self.scores
        self.vectors = np.where(won[:, None], trials, self.vectors)
        self.scores = np.where(won, scores, self.scores)
        self.F, self.CR = np.where(won, F, self.F), np.where(won, CR, self.CR)
