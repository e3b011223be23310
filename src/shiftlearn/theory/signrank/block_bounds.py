"""Constructions for the Razborov-Sherstov matrix and the block-DNF class, at any size.

The matrix is, up to sign, a part of the class (`embed`). So its lower bounds hold for the class,
and the class's upper bounds hold for it.
"""

import math
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_bits
from shiftlearn.core.errors import InputError
from shiftlearn.functions.block_dnf import blocks
from shiftlearn.functions.dnf import Dnf
from shiftlearn.theory.signrank.effort import Bound, Deadline
from shiftlearn.theory.signrank.matrices import Family
from shiftlearn.theory.signrank.pattern import pattern_bound

_MAX_POLYNOMIAL_WIDTH = 256


def family_bounds(family: Family, deadline: Deadline) -> list[Bound]:
    m, width = family.m, family.width
    features = width**m + 1 if family.name == "razborov-sherstov" else (width + 1) ** m
    bounds = [
        Bound(
            "lower",
            m * (width - 1) + 2,
            "block-shattering",
            {"own": width - 1, "shared": width - 1},
        ),
        pattern_bound(m, width, deadline),
        Bound("upper", features, "tensor-features", {"order": m}),
        polynomial_bound(m, width) if width <= _MAX_POLYNOMIAL_WIDTH else None,
    ]
    return [bound for bound in bounds if bound]


def embed(y: ArrayLike) -> Dnf:
    """Claim 6: the block DNF that is false exactly where x meets y in every block.

    `y` has one row of bits for each block.
    """
    bits = as_bits(y, "y")
    if bits.ndim != 2:
        raise InputError(f"y must have the shape (blocks, width), not {bits.shape}")
    pairs = zip(blocks(*bits.shape), bits, strict=True)
    return Dnf(bits.size, [[(block[j], 0) for j in np.flatnonzero(row)] for block, row in pairs])


def shattered_points(m: int, width: int) -> Bits:
    """The points of the `block-shattering` bound. The last one is a constant column."""
    points = np.ones((m * (width - 1) + 2, m, width), dtype=np.uint8)
    unit = np.eye(width, dtype=np.uint8)
    for block in range(m):
        points[block * (width - 1) : (block + 1) * (width - 1), block] = unit[:-1]
    points[-2], points[-1] = unit[-1], 0
    return points.reshape(len(points), -1)


def tensor_features(x: Bits, m: int, width: int) -> Array:
    """The (width + 1)^m products of one input, or none, from each block."""
    factors = [np.insert(x[:, block], 0, 1, axis=1) for block in blocks(m, width)]
    return reduce(lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(x), -1), factors)


def tensor_weights(dnf: Dnf, width: int) -> Array:
    """1 - 2 Π (false literals of a term) in `tensor_features`: positive where the DNF holds."""
    false_literals = np.zeros((len(dnf.terms), width + 1), dtype=np.int64)
    for block, term in enumerate(dnf.terms):
        for i, value in term:
            false_literals[block, 0] += value
            false_literals[block, 1 + i - block * width] = 1 - 2 * value
    weights: Array = -2 * reduce(np.kron, false_literals)
    weights[0] += 1
    return weights


def polynomial_bound(m: int, width: int) -> Bound:
    """Σ p(false literals of a term) decides the OR, if p stands out at 0 and is flat on 1..width.

    Its features are the monomials of p's degree inside each block.
    """
    for degree in range(1, width + 1):
        values = _peak(degree, width)
        if values[0] + (m - 1) * min(values) > m * max(values[1:]):
            break
    features = 1 + m * sum(math.comb(width, size) for size in range(1, degree + 1))
    return Bound("upper", features, "block-polynomials", {"degree": degree, "values": values})


def _peak(degree: int, width: int) -> list[int]:
    """A Chebyshev polynomial stretched over 1..width, in whole numbers, at 0..width."""
    if degree == width:
        return [1] + [0] * width
    values = []
    for t in range(width + 1):
        z = width + 1 - 2 * t
        previous, value = 1, z
        for _ in range(degree - 1):
            previous, value = value, 2 * z * value - (width - 1) ** 2 * previous
        values.append(value)
    return values
