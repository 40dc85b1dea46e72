"""A small network that reads a partial row, and gives each class's logit and each feature's merit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from featuregym.agents.acquiring.embedding import Cells, Embedding, exchange, random_vectors
from featuregym.kernels.dense import adam_step, product
from featuregym.kernels.lanes import WIDTH

_ZERO = np.float32(0)
_ROWS_AT_ONCE = 192  # Their activations stay in the cache.


class Layers(NamedTuple):
    """Views of one flat array. Each matrix has its biases in a last row."""

    vectors: np.ndarray
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray


@dataclass(frozen=True)
class Network:
    """The sum of the cells' vectors passes through two rectified layers, each with a shortcut, and a linear one."""

    embedding: Embedding
    width: int
    n_outputs: int
    weights: np.ndarray

    @classmethod
    def untrained(cls, embedding: Embedding, width: int, n_outputs: int, rng: np.random.Generator) -> "Network":
        size = sum(rows * columns for rows, columns in _shapes(embedding, width, n_outputs))
        network = cls(embedding, width, n_outputs, np.zeros(size, np.float32))
        vectors, *hidden, _ = network.layers
        vectors[:-1] = random_vectors(embedding, width, rng)
        for matrix in hidden:
            matrix[:-1] = rng.normal(0, width**-0.5, (width, width))
        return network

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "layers"}

    @cached_property
    def layers(self) -> Layers:
        shapes = _shapes(self.embedding, self.width, self.n_outputs)
        parts = np.split(self.weights, np.cumsum([rows * columns for rows, columns in shapes[:-1]]))
        return Layers(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def blank(self, n_rows: int) -> np.ndarray:
        """Return the sums of rows of which nothing is measured."""
        return self.layers.vectors[-1:].repeat(n_rows, axis=0)

    def add(self, sums: np.ndarray, cells: Cells) -> np.ndarray:
        """Add measured `cells` to their rows' `sums`, in place, and return those."""
        exchange(self.embedding, cells, self.layers.vectors, sums, False)
        return sums

    def outputs(self, sums: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(sums), self.n_outputs), np.float32)
        for start in range(0, len(sums), _ROWS_AT_ONCE):
            some = slice(start, start + _ROWS_AT_ONCE)
            outputs[some] = self.activations(sums[some])[-1][:, : self.n_outputs]
        return outputs

    def activations(self, sums: np.ndarray) -> list[np.ndarray]:
        """Return what enters each matrix, and last the outputs with their padding."""
        _, *hidden, last = self.layers
        found = [np.maximum(sums, _ZERO)]
        for matrix in hidden:
            found.append(product(found[-1], matrix[:-1], found[-1] + matrix[-1], floor=0.0))
        return [*found, product(found[-1], last[:-1], last[-1:].repeat(len(sums), axis=0))]

    def copy(self) -> "Network":
        return replace(self, weights=self.weights.copy())


class Optimiser:
    """Changes a network's weights in place, by backpropagation and Adam."""

    def __init__(self, network: Network, decay: float) -> None:
        self.network, self._decay, self.n_steps = network, decay, 0
        self._gradient = replace(network, weights=np.zeros_like(network.weights))
        self._moments = np.zeros((2, len(network.weights)), np.float32)

    def step(self, cells: Cells, activations: list[np.ndarray], errors: np.ndarray, rate: float) -> None:
        """Descend, given the `activations` of some `cells`, and the loss's gradient in the padded outputs."""
        layers, slopes = self.network.layers, self._gradient.layers
        for depth in 3, 2, 1:
            inputs = activations[depth - 1]
            product(inputs.T, errors, slopes[depth][:-1])
            errors.sum(axis=0, out=slopes[depth][-1])
            shortcut = errors if depth < 3 else np.zeros_like(inputs)
            earlier = product(errors, np.ascontiguousarray(layers[depth][:-1].T), shortcut.copy())
            errors = np.multiply(earlier, inputs > 0, out=earlier)
        errors.sum(axis=0, out=slopes.vectors[-1])
        exchange(self.network.embedding, cells, slopes.vectors, errors, True)
        self.n_steps += 1
        adam_step(self.network.weights, self._gradient.weights, self._moments, self.n_steps, rate, self._decay)


def _shapes(embedding: Embedding, width: int, n_outputs: int) -> list[tuple[int, int]]:
    padded = -(-n_outputs // WIDTH) * WIDTH
    return [(int(embedding.starts[-1]) + 1, width), (width + 1, width), (width + 1, width), (width + 1, padded)]
