"""The witnesses for the Razborov-Sherstov matrix and the block-DNF class.

Setting the term of block i to "none of the inputs in y_i" gives the negation of the matrix's row
y. So a lower bound on the matrix holds for the class, and an upper bound on the class for it.
"""

from itertools import combinations_with_replacement, pairwise, product
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftlearn.theory.signrank.verify.reading import demand, whole, wholes

_MAX_GRID = 1 << 18


def has_entries(family: Any, signs: NDArray[Any]) -> bool:
    """Whether the family's matrix, built here from its definition, is exactly `signs`."""
    m, width = whole(family["m"], 1), whole(family["width"], 1)
    base = {"razborov-sherstov": 2, "block-dnf": 3}[family["name"]]
    if m * width > 24 or signs.shape != (base ** (m * width), 2 ** (m * width)):
        return False
    rows, columns = np.arange(len(signs))[:, None], np.arange(signs.shape[1])
    every_block = np.ones(signs.shape, dtype=bool)
    for block in range(m):
        some_input = np.zeros(signs.shape, dtype=bool)
        for i in range(block * width, (block + 1) * width):
            digit, bit = rows // base**i % base, columns >> i & 1
            # The matrix asks for a common 1. The class asks for a literal that is false.
            some_input |= (digit == 1) & (bit == 1) if base == 2 else digit == 1 - bit
        every_block &= some_input
    return bool(((signs > 0) == (every_block if base == 2 else ~every_block)).all())


def block_shattering(family: Any, value: int, witness: Any) -> None:
    """Points that are shattered whenever `shared` is not among the first `own` inputs of a block.

    P(i, j), for j < own, has only input j in block i and all inputs elsewhere. Q has only input
    `shared` in every block. A row takes the j of its true P(i, j), and `shared` in every block,
    except that for a false Q it drops `shared` from one block with a true P, or takes nothing if
    there is none. The point of zeros is false in every row, and adds one up to negation.
    """
    own = whole(witness["own"], 0, family["width"] - 1)
    whole(witness["shared"], own, family["width"] - 1)
    demand(value <= family["m"] * own + 2, "it has too few points")


def pattern_matrix(family: Any, value: int, witness: Any) -> None:
    """(value - 1)·|φ̂(S)| < min|φ|·k^(|S|/2) for every S, where φ has the signs of AND of ORs."""
    m, u = family["m"], whole(witness["u"], 1, 64)
    k = whole(witness["k"], 1, family["width"] // (2 * u))
    demand((u + 1) ** m <= _MAX_GRID, "it is too large to check")
    kinds = list(combinations_with_replacement(range(u + 1), m))
    phi = dict(zip(kinds, wholes(witness["phi"], len(kinds)), strict=True))
    demand(all(v > 0 if all(kind) else v < 0 for kind, v in phi.items()), "φ has a wrong sign")
    # Row s, column w: the sum of one character of size s over the blocks of weight w.
    sums = np.zeros((u + 1, u + 1), dtype=object)
    for s, w, j in product(range(u + 1), repeat=3):
        if j <= w:
            sums[s, w] += (-1) ** j * comb(s, j) * comb(u - s, w - j)
    grid = list(product(range(u + 1), repeat=m))
    spectrum = np.array([phi[tuple(sorted(point))] for point in grid], dtype=object)
    for _ in range(m):
        spectrum = (sums @ spectrum.reshape(u + 1, -1)).T.ravel()
    floor = min(map(abs, phi.values())) << (m * u)
    demand(
        all(
            ((value - 1) * coefficient) ** 2 < floor**2 * k ** sum(sizes)
            for sizes, coefficient in zip(grid, spectrum, strict=True)
        ),
        "a Fourier coefficient is too large",
    )


def tensor_features(family: Any, value: int, witness: Any) -> None:
    """A product of one count from each block is 0 exactly if some count is, and else at least 1.

    For the matrix the count is linear in the block, and the threshold costs one more feature.
    For the class it is affine, and the constant is among the products.
    """
    m, width = whole(witness["order"], family["m"], family["m"]), family["width"]
    features = width**m + 1 if family["name"] == "razborov-sherstov" else (width + 1) ** m
    demand(value >= features, "it has more features than that")


def block_polynomials(family: Any, value: int, witness: Any) -> None:
    """Σ p(count) over the blocks is larger if some count is 0 than it can be if none is."""
    m, width = family["m"], family["width"]
    degree, p = whole(witness["degree"], 1, width), wholes(witness["values"], width + 1)
    demand(p[0] + (m - 1) * min(p) > m * max(p[1:]), "the polynomial does not stand out at 0")
    for _ in range(degree + 1):
        p = [b - a for a, b in pairwise(p)]
    demand(not any(p), "the polynomial has a higher degree")
    features = 1 + m * sum(comb(width, size) for size in range(1, degree + 1))
    demand(value >= features, "it has more features than that")
