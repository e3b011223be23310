"""What the rows say about each input of a rule, and about the inputs that it leaves out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shiftlearn.core.bits import Array, Bits
from shiftlearn.functions.base import BooleanFunction

_MOST_EVALUATED = 1 << 22  # rows times inputs, for a formula; other rules get a fortieth


def deciding(rule: BooleanFunction, x: Bits, answers: Bits) -> Iterator[tuple[int, Array]]:
    """Each input that the rule reads, with the rows where flipping it changes the answer."""
    x = x.copy()
    for i in rule.reads().tolist():
        x[:, i] ^= 1
        yield i, rule.evaluate(x) != answers
        x[:, i] ^= 1


def influences(rule: BooleanFunction, x: Bits) -> Array:
    """The share of the rows that each input decides."""
    shares = np.zeros(rule.d)
    for i, decided in deciding(rule, x, rule.evaluate(x)):
        shares[i] = decided.mean()
    return shares


def evidence_for(rule: BooleanFunction, x: Bits, y: Bits, readable: bool) -> list[dict[str, Any]]:
    """For each input, the labels on the rows where flipping it would change the rule's answer.

    If the input truly matters, those labels follow the answer; if not, they are alike on both
    sides. The inputs with the strongest evidence come first.
    """
    inputs = rule.reads()
    room = _MOST_EVALUATED // (1 if readable else 40) // max(1, len(inputs))
    every = 1 + len(x) // max(200, min(room, (1 << 24) // x.shape[1]))
    x, y = np.ascontiguousarray(x[::every]), y[::every]
    answers = rule.evaluate(x)
    found = []
    for i, decided in deciding(rule, x, answers):
        sides = [y[decided & (answers == answer)] for answer in (0, 1)]
        rates = [float(side.mean()) if len(side) else None for side in sides]
        z = 0.0
        if rates[0] is not None and rates[1] is not None and y[decided].std():
            z = (rates[1] - rates[0]) / y[decided].std() / np.sqrt(sum(1 / len(s) for s in sides))
        found.append(
            {
                "input": i,
                "decides": float(decided.mean()),
                "rate_if_false": rates[0],
                "rate_if_true": rates[1],
                "z": float(z),
            }
        )
    return sorted(found, key=lambda entry: -(entry["z"] or 0))


def twins_of(x: Bits, inputs: Array) -> dict[int, list[int]]:
    """For each of `inputs`, the others that equal it on every row, or always differ from it."""
    groups: dict[bytes, list[int]] = {}
    for i, column in enumerate(np.ascontiguousarray(np.packbits(x ^ x[0], axis=0).T)):
        groups.setdefault(column.tobytes(), []).append(i)
    wanted = set(inputs.tolist())
    shared = (group for group in groups.values() if len(group) > 1)
    return {i: [j for j in group if j != i] for group in shared for i in wanted & set(group)}
