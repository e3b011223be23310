"""What `inspect` reports about a function that gives numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftlearn.core.errors import InputError
from shiftlearn.core.results import Result
from shiftlearn.functions.base import RealFunction
from shiftlearn.functions.polynomial import Polynomial
from shiftlearn.functions.surface import Surface


@dataclass(frozen=True, repr=False, kw_only=True)
class Variation(Result):
    """`mean` and `deviation` are over uniform inputs, or over the rows that a fitted model holds.

    A model has the `effects` that its fit found. A polynomial has its heaviest `terms`, and for
    each input the share of the variance in the terms that have it.
    """

    shown = ("mean", "deviation", "relevant")

    inputs: tuple[str, ...]
    relevant: tuple[str, ...]
    mean: float
    deviation: float
    scale: str = "linear"
    effects: tuple[dict[str, Any], ...] = ()
    terms: tuple[dict[str, Any], ...] = ()
    influences: tuple[dict[str, Any], ...] = ()


def inspect_numbers(function: RealFunction, terms: int) -> Variation:
    if isinstance(function, Polynomial):
        return _of_polynomial(function, terms)
    if not isinstance(function, Surface):
        raise InputError(
            "this function gives numbers and has no formula. 'explain --goal effects' measures it."
        )
    values = function.evaluate(function.rows)
    return Variation(
        inputs=function.names,
        relevant=tuple(dict.fromkeys(name for inputs, *_ in function.effects for name in inputs)),
        mean=float(values.mean()),
        deviation=float(values.std()),
        scale="log" if function.log else "linear",
        effects=tuple(
            {"inputs": inputs, "effect": effect, "interval": interval}
            for inputs, effect, *interval in function.effects
        ),
    )


def _of_polynomial(function: Polynomial, terms: int) -> Variation:
    merged: dict[tuple[int, ...], float] = {}
    for inputs, value in zip(function.sets, function.coefficients.tolist(), strict=True):
        merged[tuple(inputs)] = merged.get(tuple(inputs), 0.0) + value
    mean, shares = merged.pop((), 0.0), np.zeros(function.d)
    for term, value in merged.items():
        shares[list(term)] += value**2
    variance, names = sum(value**2 for value in merged.values()), function.names
    heaviest = sorted(merged, key=lambda term: -abs(merged[term]))[:terms]
    relevant = np.flatnonzero(shares)
    return Variation(
        inputs=names,
        relevant=tuple(names[i] for i in relevant),
        mean=mean,
        deviation=variance**0.5,
        terms=tuple({"inputs": [names[i] for i in t], "value": merged[t]} for t in heaviest),
        influences=tuple({"input": names[i], "value": shares[i] / variance} for i in relevant),
    )
