"""A random stream per tissue, by SplitMix64: its whole state is one integer, so thousands fit in an array."""

import math

import numpy as np

from tissuedyn._core.base.parallel import kernel

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def new_streams(n_tissues: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a starting state for each tissue's stream."""
    return rng.integers(0, 2**64, n_tissues, dtype=np.uint64)


@kernel
def uniform(streams: np.ndarray, tissue: int) -> float:
    """Draw from [0, 1), and advance the tissue's stream."""
    bits = streams[tissue] + _INCREMENT
    streams[tissue] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    bits = bits ^ (bits >> np.uint64(31))
    return np.int64(bits >> np.uint64(11)) * 2.0**-53  # the top 53 bits, which is all that a float holds


@kernel
def uniforms(streams: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """Draw from [0, 1) for each listed tissue."""
    numbers = np.empty(len(tissue))
    for i in range(len(tissue)):
        numbers[i] = uniform(streams, tissue[i])
    return numbers


@kernel
def in_disc(streams: np.ndarray, tissue: int) -> tuple[float, float]:
    """Draw a point evenly from the unit disc."""
    while True:
        x, y = 2 * uniform(streams, tissue) - 1, 2 * uniform(streams, tissue) - 1
        if 0 < x * x + y * y < 1:
            return x, y


@kernel
def gaussian_step(streams: np.ndarray, tissue: int, sd: float) -> tuple[float, float]:
    """Draw a step that is Gaussian along each axis, by Marsaglia's polar method."""
    x, y = in_disc(streams, tissue)
    squared = x * x + y * y
    scale = sd * math.sqrt(-2 * math.log(squared) / squared)
    return x * scale, y * scale
