"""Five kernels from outside fluid dynamics, as plain NumPy functions. loops.c has each in C, under the same name."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


class Kernel(NamedTuple):
    function: Callable[..., Any]
    argument_rows: tuple[int, ...]
    # What the C loop takes after the result.
    constants: tuple[Array, ...] = ()
    dtype: type = np.float64
    order: Literal["C", "F"] = "C"


TO_YUV = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
TO_RGB = np.linalg.inv(TO_YUV)


def colour(rgb: Array) -> Any:
    """Brightens pixels and raises their saturation."""
    yuv = TO_YUV @ rgb
    return np.minimum(np.maximum(TO_RGB @ np.concatenate([np.sqrt(yuv[:1]), 1.25 * yuv[1:]]), 0), 1)


COSINES = np.cos(np.pi / 16 * np.outer(np.arange(8), 2 * np.arange(8) + 1))
DCT = COSINES / np.linalg.norm(COSINES, axis=1, keepdims=True)
TILE_DCT = np.kron(DCT, DCT).astype(np.float32)


def denoise(tiles: Array) -> Any:
    """Drops the small cosine coefficients of 8 × 8 tiles."""
    spectrum = TILE_DCT @ tiles
    return TILE_DCT.T @ np.where(abs(spectrum) > 1e-4, spectrum, 0)


SPECIES, REACTIONS = 20, np.arange(40)
FIRST, SECOND = REACTIONS % SPECIES, (3 * REACTIONS + 1 + REACTIONS // SPECIES) % SPECIES
ONE_OF = np.eye(SPECIES)
STOICHIOMETRY = ONE_OF[:, (7 * REACTIONS + 2) % SPECIES] - ONE_OF[:, FIRST] - ONE_OF[:, SECOND]
RATES = np.linspace(0.5, 2, len(REACTIONS))[:, None]


def kinetics(x: Array) -> Any:
    """An explicit step of a network of chemical reactions."""
    return x + 0.01 * (STOICHIOMETRY @ (RATES * x[FIRST] * x[SECOND]))


def cross(a: Array, b: Array) -> Any:
    return a[[1, 2, 0]] * b[[2, 0, 1]] - a[[2, 0, 1]] * b[[1, 2, 0]]


def one_plus_square(a: Array) -> Any:
    return 1 + a[0:1] ** 2 + a[1:2] ** 2 + a[2:3] ** 2


def particles(state: Array, fields: Array) -> Any:
    """Boris's relativistic push of positions and momenta through electric and magnetic fields."""
    u = state[3:] + 0.05 * fields[:3]
    t = 0.05 / np.sqrt(one_plus_square(u)) * fields[3:]
    w = u + 2 / one_plus_square(t) * cross(u + cross(u, t), t) + 0.05 * fields[:3]
    return np.concatenate([state[:3] + 0.1 / np.sqrt(one_plus_square(w)) * w, w])


STEPS = 32
GROWTH = 1.03 ** np.arange(-STEPS, STEPS + 1.0)[:, None]


def options(terms: Array) -> Any:
    """American puts on a binomial tree, from their spot and strike prices."""
    payoff = terms[1:2] - terms[0:1] * GROWTH
    value = np.maximum(payoff[::2], 0)
    for back in range(1, STEPS + 1):
        value = np.maximum(payoff[back:-back:2], 0.49 * value[:-1] + 0.5 * value[1:])
    return value


KERNELS = [
    Kernel(colour, (3,), (TO_YUV, TO_RGB), np.float32),
    Kernel(denoise, (64,), (DCT, DCT.T), np.float32, "F"),
    Kernel(kinetics, (SPECIES,), (RATES,)),
    Kernel(particles, (6, 6)),
    Kernel(options, (2,), (GROWTH,)),
]
