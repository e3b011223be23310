"""Which inputs matter: by enumeration where they are few, and otherwise by search."""

from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.probe import Probe, biased_rows
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.truth_tables import without_idle_inputs

MAX_EXACT = 22

_BIASES = np.array([0.5, 0.5, 0.25, 0.1, 0.02, 0.75, 0.9, 0.98], dtype=np.float32)
_TABLE_CELLS = 1 << 32
_ROUND_CELLS = 1 << 20
_PATIENCE = 48  # rounds without a find, after which the search stops
_MAX_ROUNDS = 400


@dataclass(frozen=True, eq=False)
class Relevance:
    """Each of `inputs` is proved to matter. Unless `complete`, others may matter very rarely.

    `table` is the truth table over `inputs`, where they are few enough.
    """

    inputs: Array
    complete: bool
    table: Bits | None


def find_relevant(function: BooleanFunction, rng: Rng) -> Relevance:
    probe = Probe(function, function.reads())
    x = biased_rows(256, np.full(probe.k, 0.5), rng)
    if (probe(x) != probe(x)).any():
        raise InputError(
            "the target gave one row two different labels, and inspect needs one without noise. "
            "Fit a rule with 'shiftlearn learn', and inspect that."
        )
    if _enumerable(probe):
        inputs, table = without_idle_inputs(probe.inputs, probe.table())
        return Relevance(inputs, True, table)
    probe.warn_if_slow(2 * _PATIENCE * _round_rows(probe), "Finding the relevant inputs")
    found = Probe(function, probe.inputs[_search(probe, rng)])
    return Relevance(
        found.inputs, found.k == probe.k, found.table() if _enumerable(found) else None
    )


def _enumerable(probe: Probe) -> bool:
    return probe.k <= MAX_EXACT and probe.function.d << probe.k <= _TABLE_CELLS


def _round_rows(probe: Probe) -> int:
    return int(np.clip(_ROUND_CELLS // max(probe.k, probe.function.d // 16), 64, 8192))


def _search(probe: Probe, rng: Rng) -> Array:
    """Which inputs were seen to change the label.

    Two rows that agree on every input found so far, but not on the label, hide a new one, and
    bisection between them finds it. Uniform rows almost never wake a wide AND, so rows also come
    from strong biases and from the neighbourhoods of earlier finds.
    """
    k, n = probe.k, _round_rows(probe)
    found = np.zeros(k, dtype=bool)
    witnesses = np.empty((0, k), dtype=np.uint8)
    idle = 0
    for round_ in range(_MAX_ROUNDS):
        if found.all() or idle == _PATIENCE:
            break
        if len(witnesses) and round_ % 2:
            x = _neighbours(witnesses, n, rng)
        else:
            x = biased_rows(n, _biases(n, k, round_ // 2, rng), rng)
        rates = np.float32(2) ** -rng.uniform(0, np.log2(k - found.sum() + 1), (n, 1))
        other = x ^ biased_rows(n, rates.astype(np.float32) * ~found, rng)
        labels = probe(x)
        differ = np.flatnonzero(labels != probe(other))[:512]
        idle = 0 if len(differ) else idle + 1
        if len(differ):
            points, inputs = _bisect(probe, x[differ], other[differ], labels[differ], rng)
            found[inputs] = True
            # A few witnesses for each input, so that rare ones are explored as much as any.
            picks = [np.unique(inputs[::step], return_index=True)[1] for step in (1, -1)]
            new = np.concatenate([points[picks[0]], points[::-1][picks[1]]])
            witnesses = np.concatenate([witnesses, new])[-4 * n :]
    return found


def _biases(n: int, k: int, turn: int, rng: Rng) -> Array:
    """One bias for each row, or every third turn, a strong one for each input."""
    if turn % 3 == 2:
        groups = rng.choice(np.array([0.1, 0.9], dtype=np.float32), (n // 64, k))
        return np.resize(groups, (n, k))
    edge = min(0.02, 2 / k)
    choices = np.append(_BIASES, np.array([edge, 1 - edge], dtype=np.float32))
    return np.broadcast_to(rng.choice(choices, (n, 1)), (n, k))


def _neighbours(witnesses: Bits, n: int, rng: Rng) -> Bits:
    k = witnesses.shape[1]
    rates = (2.0 ** -rng.uniform(1, np.log2(k), (n, 1))).astype(np.float32)
    flips = biased_rows(n, np.broadcast_to(rates, (n, k)), rng)
    # Recent finds lead on to the next, as along a carry chain, so they are picked most.
    ages = ((len(witnesses) + 1) ** rng.random(n)).astype(np.int64)
    rows: Bits = witnesses[-np.minimum(ages, len(witnesses))] ^ flips
    return rows


def _bisect(probe: Probe, x: Bits, other: Bits, labels: Bits, rng: Rng) -> tuple[Bits, Array]:
    """For rows whose labels differ: a row between each pair, and an input that flips its label."""
    n, k = x.shape
    # Each pair takes the inputs in its own order, so that pairs find different ones.
    order = rng.permutation(k)
    offsets: Array = rng.integers(k, size=(n,))
    rank = ((np.argsort(order) + offsets[:, None]) % k).astype(np.int32)
    low, high = np.zeros(n, dtype=np.int32), np.full(n, k, dtype=np.int32)
    for _ in range(k.bit_length()):
        middle = (low + high) // 2
        same = probe(np.where(rank < middle[:, None], other, x)) == labels
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return np.where(rank < low[:, None], other, x), order[(low - offsets) % k]
