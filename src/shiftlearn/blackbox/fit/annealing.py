"""Simulated annealing over formulas, on weighted errors plus a penalty for each literal.

A move picks a place, finds the rows on which that place decides the output, and asks `moves` for
a better signal there. This is resubstitution from logic synthesis, made tolerant of noise.
"""

import numpy as np

from shiftlearn.blackbox.fit.bitsets import count_both
from shiftlearn.blackbox.fit.gates import GATE_COSTS, cost_of, run_gate, simulate, tidy_fully
from shiftlearn.blackbox.fit.moves import (
    PARTNERS,
    graft,
    resubstitute,
    resubstitute_on_pairs,
    wrong_steps,
)
from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.jit import kernel

MOST_GATES = 400
SPARE_GATES = 20
_OVERHEAD_WORDS = 100  # what a scan costs beside its words, in the units of `work`


@kernel
def anneal(
    gates: Array,
    output: int,
    values: Array,
    labels: Array,
    valid: Array,
    weights: Array,
    column_costs: Array,
    focus: Array,
    book: tuple[Array, Array, Array],
    penalty: float,
    heat: float,
    work: float,
    paired: bool,
    rng: Rng,
) -> tuple[Array, int]:
    """The best formula met while the temperature falls from `heat` penalties to nothing.

    `values` holds the columns, with room for the gates after them. Columns outside `focus` that
    the formula does not read are tried only now and then. `work` counts words, so that the result
    does not depend on the machine's speed. With `paired`, errors are counted on a walk's steps.
    """
    first, words = len(column_costs), len(labels)
    altered = np.empty((MOST_GATES + SPARE_GATES, words), dtype=np.uint64)
    care, wrong, wants_zero = np.empty_like(labels), np.empty_like(labels), np.empty_like(labels)
    best, best_gates, best_output = np.inf, gates, output
    spent, changed, and_only = 0.0, True, bool(np.isinf(book[1]).any())
    while True:
        if changed:
            simulate(gates, first, values)
            for w in range(words):
                wrong[w] = values[output >> 1, w] ^ np.uint64(-(output & 1)) ^ labels[w]
            if paired:
                for w in range(words):
                    wrong[w] &= valid[w]
                errors = wrong_steps(wrong, values[0], values[0], weights)
            else:
                errors = count_both(wrong, values[0], valid, valid, weights)[0]
            score = errors + penalty * cost_of(gates, output, column_costs)
            if score <= best + 1e-6:
                best, best_gates, best_output = score, gates, output
            spent += len(gates) * (words + _OVERHEAD_WORDS)
        if spent >= work:
            return best_gates, best_output
        place, gate, side = _pick_place(gates, output, first, 0.3 if paired else 0.08, rng)
        after = _find_care(gates, output, first, values, place, gate, side, altered, care)
        for w in range(words):
            care[w] &= valid[w]
            wants_zero[w] = ~(values[place, w] ^ wrong[w])
        prices, read = _prices(gates, output, column_costs, place, gate, side)
        wide = rng.random() * first < 0.25 * (len(gates) + 40)
        pool = np.empty(len(read), dtype=np.int64)
        size = 0
        for signal in range(len(read)):
            if not after[signal] and (read[signal] or signal == 0 or focus[signal] or wide):
                pool[size] = signal
                size += signal == 0 or signal >= first or column_costs[signal] > 0
        pool, free = pool[:size], first + len(gates)
        if paired:
            base = place if rng.random() < 0.7 else _descendant(gates, first, place, rng)
            partner = pool[int(rng.random() * size)]
            if rng.random() < 0.25:
                partner = _descendant(gates, first, place, rng)
            gain, added, literal = resubstitute_on_pairs(
                values, weights, care, wrong, place, base, partner, pool, prices, penalty, book,
                free, rng,
            )  # fmt: skip
        elif rng.random() < (0.6 if place == output >> 1 else 0.15):
            gain, added, literal = graft(
                values, weights, care, wrong, place, pool, prices, penalty, free, and_only, rng
            )
        else:
            base = place if rng.random() < 0.4 else _descendant(gates, first, place, rng)
            partners = np.zeros(PARTNERS, dtype=np.int64)
            for p in range(1, PARTNERS):
                near = _descendant(gates, first, place, rng)
                far = pool[int(rng.random() * size)]
                partners[p] = -1 if p == 1 else near if p < 4 and near != base else far
            gain, added, literal = resubstitute(
                values, weights, care, wants_zero, place, base, partners, pool, prices,
                penalty, book, free, rng,
            )  # fmt: skip
        spent += (3 * PARTNERS if paired else PARTNERS + 1) * (size + 8) * (
            words + _OVERHEAD_WORDS
        ) + 8 * first
        temperature = heat * penalty * max(0.0, 1 - 1.25 * spent / work)
        changed = gain > temperature * np.log(rng.random()) - 1e-6
        if changed:
            new_gates, new_output = _rewire(gates, output, first, place, gate, side, added, literal)
            if len(new_gates) <= MOST_GATES:
                gates, output = new_gates, new_output


@kernel
def _pick_place(
    gates: Array, output: int, first: int, at_root: float, rng: Rng
) -> tuple[int, int, int]:
    """A variable, and either one gate and side that read it or -1 for all its readers."""
    if len(gates) == 0 or rng.random() < at_root + 0.5 / len(gates):
        return output >> 1, -1, 0
    gate = int(rng.random() * len(gates))
    if rng.random() < 0.4:
        return first + gate, -1, 0
    side = 1 + int(rng.random() * (2 + (gates[gate, 0] > 1)))
    return gates[gate, side] >> 1, gate if rng.random() < 0.9 else -1, side


@kernel
def _descendant(gates: Array, first: int, variable: int, rng: Rng) -> int:
    while variable >= first:
        gate = gates[variable - first]
        variable = gate[1 + int(rng.random() * (2 + (gate[0] > 1)))] >> 1
        if rng.random() < 0.5:
            break
    return variable


@kernel
def _reads(gates: Array, g: int, s: int, place: int, gate: int, side: int) -> bool:
    """Whether side s of gate g is one of those that the move rewires."""
    return bool(gates[g, s] >> 1 == place and (gate < 0 or (g == gate and s == side)))


@kernel
def _find_care(
    gates: Array,
    output: int,
    first: int,
    values: Array,
    place: int,
    gate: int,
    side: int,
    altered: Array,
    care: Array,
) -> Array:
    """Fill `care` by negating the place, and return which variables depend on it."""
    after = np.zeros(first + len(gates), dtype=np.bool_)
    for g in range(len(gates)):
        flips = 0
        for s in range(1, 4):
            hit = _reads(gates, g, s, place, gate, side)
            flips |= ((gates[g, s] & 1) ^ hit) << (s - 1)
            after[first + g] |= hit or after[gates[g, s] >> 1]
        if after[first + g]:
            a, b, c = gates[g, 1] >> 1, gates[g, 2] >> 1, gates[g, 3] >> 1
            run_gate(
                gates[g, 0],
                altered[a - first] if after[a] else values[a],
                altered[b - first] if after[b] else values[b],
                altered[c - first] if after[c] else values[c],
                flips,
                altered[g],
            )
    root = output >> 1
    for w in range(len(care)):
        care[w] = ~np.uint64(0) if place == root else values[root, w] ^ altered[root - first, w]
    return after


@kernel
def _prices(
    gates: Array, output: int, column_costs: Array, place: int, gate: int, side: int
) -> tuple[Array, Array]:
    """The prices that `resubstitute` describes, and which variables the formula reads."""
    first = len(column_costs)
    read = np.zeros(first + len(gates), dtype=np.bool_)
    needed = np.zeros_like(read)
    read[output >> 1], needed[output >> 1] = True, place != output >> 1
    for g in range(len(gates) - 1, -1, -1):
        for s in range(1, 4):
            read[gates[g, s] >> 1] = True
            if needed[first + g] and not _reads(gates, g, s, place, gate, side):
                needed[gates[g, s] >> 1] = True
    prices = np.zeros((2, len(read)))
    freed = 0.0
    for variable in range(len(read)):
        if not read[variable]:
            prices[1, variable] = column_costs[min(variable, first - 1)]
        elif not needed[variable]:
            own = column_costs[variable] if variable < first else 0.0
            if variable >= first:
                kind, a, b, c = gates[variable - first]
                own = GATE_COSTS[kind]
                prices[0, variable] = prices[0, a >> 1] + prices[0, b >> 1] + prices[0, c >> 1]
            freed += own
            prices[0, variable] = min(prices[0, variable] + own, freed)
    return prices, read


@kernel
def _rewire(
    gates: Array,
    output: int,
    first: int,
    place: int,
    gate: int,
    side: int,
    added: Array,
    literal: int,
) -> tuple[Array, int]:
    joined = np.empty((len(gates) + len(added), 4), dtype=np.int64)
    for g in range(len(joined)):
        for s in range(4):
            joined[g, s] = gates[g, s] if g < len(gates) else added[g - len(gates), s]
            if s and g < len(gates) and _reads(gates, g, s, place, gate, side):
                joined[g, s] = literal ^ (gates[g, s] & 1)
    return tidy_fully(joined, literal ^ (output & 1) if place == output >> 1 else output, first)
