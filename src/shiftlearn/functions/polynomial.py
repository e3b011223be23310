"""Sparse polynomials in the inputs' signs, and their named families."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import Array, Bits, as_array, seeded, signs
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_gates, require_inputs, require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.base import RealFunction, distinct_inputs
from shiftlearn.functions.families import first_or_random


def monomials(x: Bits, sets: Sequence[ArrayLike]) -> Array:
    """The product of the signs of each set of inputs: shape (n, len(sets))."""
    parities = np.empty((len(sets), len(x)), dtype=np.uint8)
    for parity, inputs in zip(parities, sets, strict=True):
        np.bitwise_xor.reduce(x[:, np.asarray(inputs, dtype=np.int64)], axis=1, out=parity)
    return signs(parities.T)


class Polynomial(RealFunction):
    """The sum over `sets` of a coefficient times the product of the set's signs, `1 - 2*bit`."""

    kind = "polynomial"

    def __init__(self, d: int, sets: Sequence[ArrayLike], coefficients: ArrayLike) -> None:
        super().__init__(d)
        self.sets = [np.sort(distinct_inputs(inputs, d)) for inputs in sets]
        self.coefficients = as_array(coefficients, "coefficients").astype(np.float64)
        if self.coefficients.shape != (len(sets),) or not np.isfinite(self.coefficients).all():
            raise InputError("a polynomial needs one finite coefficient for each set of inputs")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "sets": self.sets, "coefficients": self.coefficients}

    def evaluate(self, x: Bits) -> Array:
        values: Array = monomials(x, self.sets) @ self.coefficients
        return values

    def reads(self) -> Array:
        return np.unique(np.concatenate([np.zeros(0, dtype=np.int64), *self.sets]))

    def formula(self) -> str:
        text = ""
        for inputs, coefficient in zip(self.sets, self.coefficients, strict=True):
            size = [] if abs(coefficient) == 1 and len(inputs) else [f"{abs(coefficient):.4g}"]
            product = "*".join([*size, *(self.names[i] for i in inputs)])
            text += f" {'-' if coefficient < 0 else '+'} {product}"
        return text.removeprefix(" + ").strip() or "0"


@register("target")
def staircase(*, d: int, k: int, step: int = 1, seed: int | None = None) -> Polynomial:
    """The number x0 + x0*x1 + ... up to degree k, in signs. Each term adds `step` inputs."""
    require_range("k", k, 1)
    require_range("step", step, 1, k)
    inputs = first_or_random(d, k, seed)
    require_gates(k * k // step)
    sets = [inputs[:degree] for degree in (*range(step, k, step), k)]
    return Polynomial(d, sets, np.ones(len(sets)))


@register("target")
def monomial(*, d: int, k: int, seed: int | None = None) -> Polynomial:
    """The product of the signs of k inputs, as a number: a staircase's top term alone."""
    require_range("k", k, 1)
    return Polynomial(d, [first_or_random(d, k, seed)], [1.0])


@register("target")
def polynomial(*, d: int, terms: int, degree: int, seed: int = 0) -> Polynomial:
    """A number of variance 1: random products of 1 to `degree` signs, with normal coefficients."""
    require_inputs(d)
    require_range("degree", degree, 1, d)
    require_gates(terms * degree)
    # Past degree 24 there are more sets than the limit on gates allows.
    require_range("terms", terms, 1, sum(math.comb(d, k) for k in range(1, min(degree, 24) + 1)))
    rng = seeded(seed, "polynomial")
    sets: dict[tuple[int, ...], None] = {}
    while len(sets) < terms:
        sets[tuple(np.sort(rng.choice(d, rng.integers(degree) + 1, replace=False)))] = None
    coefficients = rng.normal(size=terms)
    return Polynomial(d, sorted(sets, key=len), coefficients / np.linalg.norm(coefficients))
