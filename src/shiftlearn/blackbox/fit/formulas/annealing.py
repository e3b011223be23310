"""Simulated annealing over formulas, on weighted errors plus a penalty for each literal.

A move picks a place, finds the rows on which that place decides the output, and asks `moves` for
a better signal there. This is resubstitution from logic synthesis, made tolerant of noise.
"""

from typing import NamedTuple

import numpy as np

from shiftlearn.blackbox.fit.formulas import moves
from shiftlearn.blackbox.fit.formulas.bitsets import count_both
from shiftlearn.blackbox.fit.formulas.gates import (
    GATE_COSTS,
    Recipes,
    cost_of,
    run_gate,
    simulate,
    tidy_fully,
)
from shiftlearn.blackbox.fit.formulas.moves import PARTNERS, Objective, Site
from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.jit import inner_kernel, kernel

MOST_GATES = 400
SPARE_GATES = 20  # room for what one move adds
_OVERHEAD_WORDS = 100  # what a scan costs beside its words, in the units of `work`
_COOLING = 1.25  # the last fifth of the work is a greedy descent
# How often a move is made at the output. On steps that is where the parts of an XOR come in.
_AT_OUTPUT, _AT_OUTPUT_ON_STEPS = 0.08, 0.3
# How often a move grafts a term: mostly at the output, where a missing case shows.
_GRAFTS_AT_OUTPUT, _GRAFTS_INSIDE = 0.6, 0.15


class Schedule(NamedTuple):
    """Which moves are tried, and for how long."""

    focus: Array  # the columns that are always tried; the unread others only now and then
    book: Recipes
    temperature: float  # at the start, in literals; it falls to nothing
    work: float  # in words scanned, so that the result does not depend on the machine's speed


class _Wire(NamedTuple):
    """A variable, and either one gate and side that read it or gate -1 for all its readers."""

    place: int
    gate: int
    side: int


@kernel
def anneal(
    gates: Array, output: int, objective: Objective, schedule: Schedule, rng: Rng
) -> tuple[Array, int]:
    """The best formula met on the way."""
    values, labels, valid, weights, column_costs, penalty, on_steps = objective
    first, words = len(column_costs), len(labels)
    altered = np.empty((MOST_GATES + SPARE_GATES, words), dtype=np.uint64)
    care, wrong = np.empty_like(labels), np.empty_like(labels)
    best, best_gates, best_output = np.inf, gates, output
    spent, changed, and_only = 0.0, True, bool(np.isinf(schedule.book[1]).any())
    at_output, scans = (
        (_AT_OUTPUT_ON_STEPS, 3 * PARTNERS) if on_steps else (_AT_OUTPUT, PARTNERS + 1)
    )
    while True:
        if changed:
            simulate(gates, first, values)
            negate = np.uint64(-(output & 1))
            for w in range(words):
                wrong[w] = (values[output >> 1, w] ^ negate ^ labels[w]) & valid[w]
            if on_steps:
                errors = moves.wrong_steps(wrong, values[0], values[0], weights)
            else:
                errors = count_both(wrong, values[0], valid, valid, weights)[0]
            score = errors + penalty * cost_of(gates, output, column_costs)
            if score <= best + 1e-6:
                best, best_gates, best_output = score, gates, output
            spent += len(gates) * (words + _OVERHEAD_WORDS)
        if spent >= schedule.work:
            return best_gates, best_output
        wire = _pick_wire(gates, output, first, at_output, rng)
        after = _find_care(gates, output, objective, wire, altered, care)
        prices, read = _prices(gates, output, column_costs, wire)
        pool = _pool(read, after, schedule.focus, column_costs, rng)
        site = Site(wire.place, care, wrong, pool, prices, first + len(gates))
        grafts = _GRAFTS_AT_OUTPUT if wire.place == output >> 1 else _GRAFTS_INSIDE
        if on_steps:
            base, partner = _operands_on_steps(gates, first, site, rng)
            move = moves.resubstitute_on_steps(objective, site, schedule.book, base, partner, rng)
        elif rng.random() < grafts:
            move = moves.graft(objective, site, and_only, rng)
        else:
            base, partners = _operands(gates, first, site, rng)
            move = moves.resubstitute(objective, site, schedule.book, base, partners, rng)
        gain, added, literal = move
        spent += scans * (len(pool) + 8) * (words + _OVERHEAD_WORDS) + 8 * first
        cooled = max(0.0, 1 - _COOLING * spent / schedule.work)
        changed = gain > schedule.temperature * penalty * cooled * np.log(rng.random()) - 1e-6
        if changed:
            new_gates, new_output = _rewire(gates, output, first, wire, added, literal)
            if len(new_gates) <= MOST_GATES:
                gates, output = new_gates, new_output


@kernel
def _pool(read: Array, after: Array, focus: Array, column_costs: Array, rng: Rng) -> Array:
    """The signals that a move may read: every column, about as often as that is cheap."""
    first = len(column_costs)
    wide = rng.random() * first < 0.25 * (len(read) - first + 40)
    pool = np.empty(len(read), dtype=np.int64)
    size = 0
    for signal in range(len(read)):
        if not after[signal] and (read[signal] or signal == 0 or focus[signal] or wide):
            pool[size] = signal
            size += signal == 0 or signal >= first or column_costs[signal] > 0
    return pool[:size]


@kernel
def _operands(gates: Array, first: int, site: Site, rng: Rng) -> tuple[int, Array]:
    """A base at or below the place, and partners: none, a promising one, near ones and far ones."""
    base = site.place if rng.random() < 0.4 else _descendant(gates, first, site.place, rng)
    partners = np.zeros(PARTNERS, dtype=np.int64)
    for p in range(1, PARTNERS):
        near = _descendant(gates, first, site.place, rng)
        far = site.pool[int(rng.random() * len(site.pool))]
        partners[p] = -1 if p == 1 else near if p < 4 and near != base else far
    return base, partners


@kernel
def _operands_on_steps(gates: Array, first: int, site: Site, rng: Rng) -> tuple[int, int]:
    base = site.place if rng.random() < 0.7 else _descendant(gates, first, site.place, rng)
    far = site.pool[int(rng.random() * len(site.pool))]
    return base, _descendant(gates, first, site.place, rng) if rng.random() < 0.25 else far


@kernel
def _pick_wire(gates: Array, output: int, first: int, at_output: float, rng: Rng) -> _Wire:
    if len(gates) == 0 or rng.random() < at_output + 0.5 / len(gates):
        return _Wire(output >> 1, -1, 0)
    gate = int(rng.random() * len(gates))
    if rng.random() < 0.4:
        return _Wire(first + gate, -1, 0)
    side = 1 + int(rng.random() * (2 + (gates[gate, 0] > 1)))
    return _Wire(gates[gate, side] >> 1, gate if rng.random() < 0.9 else -1, side)


@kernel
def _descendant(gates: Array, first: int, variable: int, rng: Rng) -> int:
    while variable >= first:
        gate = gates[variable - first]
        variable = gate[1 + int(rng.random() * (2 + (gate[0] > 1)))] >> 1
        if rng.random() < 0.5:
            break
    return variable


@inner_kernel
def _reads(gates: Array, g: int, s: int, wire: _Wire) -> bool:
    """Whether side s of gate g is one of those that the move rewires."""
    place, gate, side = wire
    return bool(gates[g, s] >> 1 == place and (gate < 0 or (g == gate and s == side)))


@kernel
def _find_care(
    gates: Array, output: int, objective: Objective, wire: _Wire, altered: Array, care: Array
) -> Array:
    """Fill `care` by negating the place, and return which variables depend on it."""
    values, valid, first = objective.values, objective.valid, len(objective.column_costs)
    after = np.zeros(first + len(gates), dtype=np.bool_)
    for g in range(len(gates)):
        flips = 0
        for s in range(1, 4):
            hit = _reads(gates, g, s, wire)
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
        care[w] = valid[w]
        if wire.place != root:
            care[w] &= values[root, w] ^ altered[root - first, w]
    return after


@kernel
def _prices(gates: Array, output: int, column_costs: Array, wire: _Wire) -> tuple[Array, Array]:
    """The prices of a `Site`, and which variables the formula reads."""
    first = len(column_costs)
    read = np.zeros(first + len(gates), dtype=np.bool_)
    needed = np.zeros_like(read)
    read[output >> 1], needed[output >> 1] = True, wire.place != output >> 1
    for g in range(len(gates) - 1, -1, -1):
        for s in range(1, 4):
            read[gates[g, s] >> 1] = True
            if needed[first + g] and not _reads(gates, g, s, wire):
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
    gates: Array, output: int, first: int, wire: _Wire, added: Array, literal: int
) -> tuple[Array, int]:
    joined = np.empty((len(gates) + len(added), 4), dtype=np.int64)
    for g in range(len(joined)):
        for s in range(4):
            joined[g, s] = gates[g, s] if g < len(gates) else added[g - len(gates), s]
            if s and g < len(gates) and _reads(gates, g, s, wire):
                joined[g, s] = literal ^ (gates[g, s] & 1)
    moved = literal ^ (output & 1) if wire.place == output >> 1 else output
    return tidy_fully(joined, moved, first)
