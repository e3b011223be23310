"""The least degree of a polynomial that has a function's signs, with a witness on each side.

The primal witness is such a polynomial. The dual one is a measure that has the function's signs
and is orthogonal to every polynomial of lower degree, so that none of those can have them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations_with_replacement, permutations
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, cube
from shiftlearn.core.errors import InputError, ShiftlearnError
from shiftlearn.core.limits import require_range
from shiftlearn.core.results import Result
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.truth_tables import tabulate, without_idle_inputs
from shiftlearn.theory.signrank.sign_rank import sealed
from shiftlearn.theory.signrank.verify.degree import check_threshold_degree

MAX_RELEVANT = 10
_MAX_READ = 20
_MAX_BLOCKS = 6
_MAX_ORBITS = 10_000


@dataclass(frozen=True, repr=False)
class ThresholdDegree(Result):
    """The exact degree. Its certificate has passed the verifier."""

    shown = ("degree",)

    degree: int
    certificate: dict[str, Any] = field(repr=False)


def truth_table(function: BooleanFunction) -> dict[str, Any]:
    """The function on the inputs that matter, as a certificate names it."""
    if len(read := function.reads()) > _MAX_READ:
        raise InputError(
            f"the threshold degree of a function that reads {len(read):,} inputs is past the "
            f"limit of {_MAX_READ}, of which {MAX_RELEVANT} may matter"
        )
    inputs, table = without_idle_inputs(read, tabulate(function, read))
    if len(inputs) > MAX_RELEVANT:
        raise InputError(
            f"the threshold degree of a function of {len(inputs)} inputs is past the limit of "
            f"{MAX_RELEVANT} inputs that matter"
        )
    return {"inputs": inputs.tolist(), "table": "".join(map(str, table))}


def and_or(*, m: int, width: int) -> dict[str, Any]:
    """The AND of m ORs of `width` bits each, which symmetry keeps in reach at larger sizes."""
    require_range("m", m, 1, _MAX_BLOCKS)
    require_range("width", width, 1, 64)
    if (orbits := math.comb(m + width, m)) > _MAX_ORBITS:
        raise InputError(f"{orbits:,} kinds of input are past the limit of {_MAX_ORBITS:,}")
    return {"m": m, "width": width}


def find_threshold_degree(function: dict[str, Any]) -> ThresholdDegree:
    """`function` comes from `truth_table` or `and_or`."""
    if "table" in function:
        sign = np.where(np.array(list(function["table"])) == "1", 1, -1)
        points, values = cube(len(function["inputs"])).astype(np.int64), _monomial_values
    else:
        sizes = range(function["width"] + 1)
        points = np.array(list(combinations_with_replacement(sizes, function["m"])))
        sign, values = np.where(points[:, 0] > 0, 1, -1), _symmetric_values
    degree, polynomial, measure = _solve(points, sign, values)
    content = {"function": function, "degree": degree, "polynomial": polynomial, "measure": measure}
    certificate = sealed(content)
    check_threshold_degree(certificate, function)
    return ThresholdDegree(degree, certificate)


def _monomial_values(points: Array, monomial: Array) -> Array:
    return np.asarray((points >= monomial).all(axis=1), dtype=np.int64)


def _symmetric_values(points: Array, monomial: Array) -> Array:
    """How many true monomials take these numbers of inputs from the blocks, in any order."""
    top = points.max() + 1
    choose = np.array([[math.comb(w, s) for s in range(monomial.max() + 1)] for w in range(top)])
    orders = set(permutations(monomial))
    return np.asarray(sum(choose[points, order].prod(axis=1) for order in orders))


def _solve(
    points: Array, sign: Array, values: Callable[[Array, Array], Array]
) -> tuple[int, list[Any], list[Any]]:
    """Monomials are named like points, so the points of weight ≤ D are the monomials to use."""
    from scipy.optimize import linprog

    dual: tuple[Array, Array] | None = None
    for degree in range(points.sum(axis=1).max() + 1):
        monomials = points[points.sum(axis=1) <= degree]
        signed = np.array([sign * values(points, monomial) for monomial in monomials])
        scale = np.abs(signed).max(axis=1)
        scaled = signed / scale[:, None]
        equations = np.vstack([scaled, np.ones(len(points))])
        totals = np.append(np.zeros(len(scaled)), 1)
        result = linprog(np.zeros(len(points)), A_eq=equations, b_eq=totals)
        if result.status != 0:
            break
        dual = signed, result.x
    free = (None, None)
    result = linprog(np.zeros(len(scaled)), -scaled.T, -np.ones(len(points)), bounds=free)
    if result.status != 0:
        raise ShiftlearnError(f"the linear program at degree {degree} failed: {result.message}")
    # At this size, rounding moves no value by more than half its margin.
    unit = float(np.abs(signed).sum(axis=0).max() + 1)
    whole = [round(c) for c in (result.x / scale * unit).tolist()]
    polynomial = [[s, c] for s, c in zip(monomials.tolist(), whole, strict=True) if c]
    if dual is None:
        return degree, polynomial, []
    support = np.flatnonzero(dual[1] > 1e-12)
    masses = _exact_solution(dual[0][:, support], dual[1][support])
    pairs = zip(points[support].tolist(), sign[support].tolist(), masses, strict=True)
    return degree, polynomial, [[point, s * mass] for point, s, mass in pairs if mass]


def _exact_solution(equations: Array, approximate: Array) -> list[int]:
    """Whole numbers in proportion to the vertex `approximate`, which the equations map to 0."""
    rows = equations.astype(object)
    ratios = [Fraction(v).limit_denominator(1000) for v in approximate / approximate.min()]
    common = math.lcm(*(ratio.denominator for ratio in ratios))
    guess = [int(ratio * common) for ratio in ratios]
    if not (rows @ np.array(guess, dtype=object)).any():
        return guess
    # Bareiss's elimination keeps every entry whole. At a vertex, just one column has no pivot.
    size, pivot = len(approximate) - 1, 1
    for j in range(size):
        if not len(usable := np.flatnonzero(rows[j:, j])):
            raise ShiftlearnError("the solver's dual witness could not be made exact")
        rows[[j, j + usable[0]]] = rows[[j + usable[0], j]]
        crossed = rows[j + 1 :, j:] * rows[j, j] - np.outer(rows[j + 1 :, j], rows[j, j:])
        rows[j + 1 :, j:], pivot = crossed // pivot, rows[j, j]
    solution = np.append(np.zeros(size, dtype=object), np.array([abs(pivot)], dtype=object))
    for j in reversed(range(size)):
        solution[j] = -(rows[j, j + 1 :] @ solution[j + 1 :]) // rows[j, j]
    return list(solution // math.gcd(*solution))
