import numpy as np
import pytest

from featuregym.evolution.jde import JDE


def sphere(x):
    return -(x**2).sum(axis=1)


def rastrigin(x):
    return -(x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def evolve(fitness, n_generations, seed=0):
    rng = np.random.default_rng(seed)
    jde = JDE(rng.uniform(-5.12, 5.12, (50, 10)), (-5.12, 5.12), rng)
    for _ in range(n_generations):
        jde.step(fitness)
    return jde


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("fitness", [sphere, rastrigin])
def test_finds_the_global_optimum(fitness, seed):
    np.testing.assert_allclose(evolve(fitness, 600, seed).best, 0, atol=1e-5)


def test_controls_adapt_within_their_ranges():
    jde = evolve(rastrigin, 150)
    assert 0.1 <= jde.F.min() < jde.F.max() <= 1
    assert jde.CR.min() >= 0 and np.median(jde.CR) < 0.5  # A separable problem favours little crossover.


def test_a_generation_is_one_batch_inside_the_bounds():
    batches = []
    evolve(lambda vectors: batches.append(vectors) or sphere(vectors), 4)
    assert np.shape(batches) == (5, 50, 10) and np.abs(batches).max() <= 5.12
