"""Random draws inside kernels, from a stream whose state is one 64-bit word."""

import numpy as np

from featuregym.kernels.compiling import inlined


@inlined
def scramble(z: np.uint64) -> np.uint64:
    """Return SplitMix64's hash of a word."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform(stream: np.ndarray) -> float:
    """Advance the SplitMix64 state in `stream[0]`, and return a number in [0, 1).

    Handing a NumPy generator to a kernel costs as much as clustering a small table.
    """
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def roulette(weights: np.ndarray, word_sums: np.ndarray, point: float) -> int:
    """Return where the running sum of `weights` passes `point`, skipping 64 at a time by their sums."""
    word = 0
    while word + 1 < len(word_sums) and point >= word_sums[word]:
        point -= word_sums[word]
        word += 1
    place = word * 64
    while place & 63 < 63 and point >= weights[place]:
        point -= weights[place]
        place += 1
    return place
