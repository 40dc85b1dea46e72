"""The networks' parts, against NumPy, torch and brute force."""

import numpy as np
import pytest

from featuregym.agents.acquiring.embedding import fit_embedding
from featuregym.agents.acquiring.network import Network, Optimiser
from featuregym.agents.acquiring.paths import Paths, Stopping, cells_of, within_budget
from featuregym.data.table import Table
from featuregym.kernels.dense import adam_step, product


@pytest.mark.parametrize("n_rows", [1, 2, 7, 64])
def test_a_product_is_numpys_and_the_same_for_a_row_alone(n_rows):
    rng = np.random.default_rng(n_rows)
    a, b, start = (rng.standard_normal(shape, np.float32) for shape in [(n_rows, 37), (37, 128), (n_rows, 128)])
    found = product(a, b, start.copy(), floor=0.0)
    np.testing.assert_allclose(found, np.maximum(start + a @ b, 0), atol=1e-4)
    assert (product(a.T.copy().T, b, start.copy(), floor=0.0) == found).all()
    assert (product(a[-1:], b, start[-1:].copy(), floor=0.0) == found[-1:]).all()


def test_adams_steps_are_torchs():
    import torch

    rng = np.random.default_rng(0)
    weights, moments = rng.standard_normal(50, np.float32), np.zeros((2, 50), np.float32)
    theirs = torch.tensor(weights, requires_grad=True)
    optimiser = torch.optim.AdamW([theirs], 0.01, (0.9, 0.99), weight_decay=0.3)
    for step, gradient in enumerate(rng.standard_normal((20, 50), np.float32), 1):
        theirs.grad = torch.tensor(gradient)
        optimiser.step()
        adam_step(weights, gradient, moments, step, 0.01, 0.3)
    np.testing.assert_allclose(weights, theirs.detach(), atol=1e-4)


def test_backpropagation_gives_the_slopes_that_finite_differences_do(mixed, monkeypatch):
    rng, table = np.random.default_rng(0), Table.labelled(*mixed).columns(np.array([0, 1, 3, 4]))
    network = Network.untrained(fit_embedding(table), 64, 3, rng)
    network.weights[:] += rng.normal(0, 0.1, len(network.weights))
    cells = cells_of(np.where(rng.random((20, 4)) < 0.7, np.arange(4), -1), table.values[:20])
    errors, slopes = np.pad(rng.standard_normal((20, 3), np.float32), ((0, 0), (0, 61))), []

    def activations(network):
        return network.activations(network.add(network.blank(20), cells))

    monkeypatch.setattr("featuregym.agents.acquiring.network.adam_step", lambda _, slope, *rest: slopes.append(slope))
    Optimiser(network, 0).step(cells, activations(network), errors, 0)
    for layer in range(4):
        moved = [network.copy(), network.copy()]
        direction = 1e-4 * rng.normal(size=network.layers[layer].shape)
        for each, sign in zip(moved, (1, -1), strict=True):
            each.layers[layer][:] += sign * direction
        change = ((activations(moved[0])[-1] - activations(moved[1])[-1]) * errors).sum()
        assert change == pytest.approx(slopes[0] @ (moved[0].weights - moved[1].weights), rel=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_lowest_that_keeps_to_a_budget(seed):
    rng = np.random.default_rng(seed)
    paths = Paths(rng.random((30, 6)).argsort(axis=1), np.zeros((30, 6)), *rng.normal(size=(2, 30, 6)).round(1))
    prices = rng.uniform(0.5, 2, 6)

    def price(threshold):
        return paths.until(Stopping(threshold=threshold)).spent(prices).sum(axis=1).mean()

    lowest = min(each for each in paths.worths(Stopping()).flat if price(each) <= 3)
    assert within_budget(Stopping(), paths, prices, 3).threshold == lowest
