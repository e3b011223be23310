"""Checking a threshold-degree certificate against a function.

A point lists the number of 1s in each block, and a monomial the number of inputs that it takes
from each. In a truth table every input is a block. For the AND of ORs, both witnesses stand for
their averages over all orders of the blocks.
"""

from itertools import combinations_with_replacement, permutations, product
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftlearn.theory.signrank.verify.reading import checking, demand, whole, wholes


def check_threshold_degree(certificate: Any, function: dict[str, Any]) -> int:
    """The degree that the certificate proves for this truth table or AND of ORs."""
    with checking(certificate):
        demand(certificate["function"] == function, "it is for another function")
        symmetric = "table" not in function
        if symmetric:
            kinds = combinations_with_replacement(range(function["width"] + 1), function["m"])
            truth = {kind: all(kind) for kind in kinds}
        else:
            rows = product((0, 1), repeat=len(function["inputs"]))
            truth = {
                row[::-1]: bit == "1" for row, bit in zip(rows, function["table"], strict=True)
            }
        degree = whole(certificate["degree"], 0)
        polynomial, measure = (_terms(certificate[key], truth) for key in ("polynomial", "measure"))

        demand(all(sum(s) <= degree for s in polynomial), "the polynomial has a higher degree")
        points = np.array(list(truth), dtype=np.int64)
        total = np.zeros(len(truth), dtype=object)
        for monomial, coefficient in polynomial.items():
            total += coefficient * _values(points, monomial, symmetric)
        right = np.where(list(truth.values()), total > 0, total < 0)
        demand(right.all(), "the polynomial has a wrong sign")

        demand(measure or degree == 0, "the measure is empty")
        demand(
            all(mass > 0 if truth[point] else mass < 0 for point, mass in measure.items()),
            "the measure has a wrong sign",
        )
        support = np.array(list(measure), dtype=np.int64)
        masses = np.array(list(measure.values()), dtype=object)
        demand(
            all(masses @ _values(support, s, symmetric) == 0 for s in truth if sum(s) < degree),
            "the measure is not orthogonal to every lower degree",
        )
    return degree


def _terms(pairs: Any, known: dict[tuple[int, ...], bool]) -> dict[tuple[int, ...], int]:
    terms = {tuple(wholes(key)): wholes([number])[0] for key, number in pairs}
    demand(terms.keys() <= known.keys(), "it names a point that does not exist")
    return terms


def _values(points: NDArray[Any], monomial: tuple[int, ...], symmetric: bool) -> NDArray[Any]:
    total = np.zeros(len(points), dtype=object)
    weights = range(int(points.max(initial=0)) + 1)
    for sizes in set(permutations(monomial)) if symmetric else [monomial]:
        term = np.ones(len(points), dtype=object)
        for block, size in enumerate(sizes):
            if size:
                term *= np.array([comb(w, size) for w in weights], dtype=object)[points[:, block]]
        total += term
    return total
