"""The witnesses that are checked against a matrix's entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftlearn.theory.signrank.verify.reading import CertificateRejected, demand, positions, wholes

# Sums of whole numbers below this are exact in doubles, in any order.
_EXACT = 1 << 53


def shattering(signs: NDArray[Any], value: int, witness: Any) -> None:
    """In rank below k, any k lines have a linear dependence, whose sign pattern cannot occur."""
    lines = _along(signs, witness["axis"])
    chosen = lines[positions(witness["indices"], len(lines))]
    demand(len(chosen) == value <= 40, "it lists the wrong number of lines")
    patterns = (1 << np.arange(value, dtype=np.int64)) @ (chosen != chosen[0])
    demand(len(np.unique(patterns)) == 1 << (value - 1), "a pattern and its negation are missing")


def forster(signs: NDArray[Any], value: int, witness: Any) -> None:
    """Show that size·I - (value - 1)²·MMᵀ is positive definite, for a submatrix M.

    A floating Cholesky factor is only a hint. It is rounded to whole numbers L, and what is left
    after taking away LLᵀ must be diagonally dominant, exactly.
    """
    rows = positions(witness["rows"], signs.shape[0])
    columns = positions(witness["columns"], signs.shape[1])
    part = signs[np.ix_(rows, columns)].astype(np.float64)
    part = part if len(rows) <= len(columns) else part.T
    demand((value - 1) ** 2 < len(part), "no matrix of this size gives so much")
    identity = np.eye(len(part))
    unit = 4 ** ((50 - part.size.bit_length()) // 2)
    gap = (part.size * identity - (value - 1) ** 2 * (part @ part.T)) * unit
    try:
        factor = np.rint(np.linalg.cholesky(gap - 5e-4 * part.size * unit * identity))
    except np.linalg.LinAlgError:
        raise CertificateRejected("the spectral norm is too large") from None
    # By Cauchy-Schwarz, the squared lengths of its rows bound every partial sum of the product.
    demand((factor * factor).sum(axis=1).max() < _EXACT / 2, "the check would not be exact")
    rest = gap.astype(np.int64) - (factor @ factor.T).astype(np.int64)
    sizes = np.abs(rest)
    demand(int(sizes.max()) * len(rest) < 1 << 62, "the check would not be exact")
    demand((2 * rest.diagonal() > sizes.sum(axis=1)).all(), "the spectral norm is too large")


def sign_changes(signs: NDArray[Any], value: int, witness: Any) -> None:
    """A line with s changes of sign is the sign of a polynomial of degree s in the position."""
    lines = _along(signs, witness["axis"]).copy()
    lines[positions(witness["negated"], len(lines))] *= -1
    order = positions(witness["order"], len(lines))
    demand(len(order) == len(lines), "its order leaves lines out")
    changes = np.count_nonzero(np.diff(lines[order], axis=0), axis=0)
    demand(int(changes.max()) < value, "the signs change too often")


def factorisation(signs: NDArray[Any], value: int, witness: Any) -> None:
    left, right = ([wholes(v, value) for v in witness[axis]] for axis in ("rows", "columns"))
    demand((len(left), len(right)) == signs.shape, "its factors have the wrong shape")
    largest = max(abs(entry) for vector in left + right for entry in vector)
    kind = np.float64 if value * largest**2 < _EXACT else object
    product = np.array(left, dtype=kind) @ np.array(right, dtype=kind).T
    demand((product * signs > 0).all(), "an entry of the product has the wrong sign")


def _along(signs: NDArray[Any], axis: str) -> NDArray[Any]:
    return {"rows": signs, "columns": signs.T}[axis]
