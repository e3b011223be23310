"""The ways in which the search proposes a new signal for one place in a formula.

They look only at the `care` rows, where that place decides the output. They return the gain in
weighted rows less the price of the new parts, then gates to append and the new signal's literal.
"""

from typing import NamedTuple

import numpy as np

from shiftlearn.blackbox.fit.formulas.bitsets import count_both
from shiftlearn.blackbox.fit.formulas.gates import Recipes
from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.jit import inner_kernel, kernel
from shiftlearn.core.vectors import popcount
from shiftlearn.functions.netlist import AND, XOR

PARTNERS = 6  # the second signals that one resubstitution tries
_LONGEST_TERM = 16


class Objective(NamedTuple):
    """What annealing minimises: the weight of the wrong rows, plus `penalty` for each literal."""

    values: Array  # the packed columns, with room for the gates after them
    labels: Array
    valid: Array  # the bits that are rows and not padding
    weights: Array  # of one wrong row, in each word
    column_costs: Array  # in literals
    penalty: float
    on_steps: bool  # whether errors are counted on a walk's steps and not on its rows


class Site(NamedTuple):
    """A place in a formula, and what a move needs to know to change it."""

    place: int
    care: Array
    wrong: Array  # the rows on which the formula errs
    pool: Array  # the signals that may be read there
    prices: Array  # [0] of keeping a signal that the move would free; [1] of a column not yet read
    free: int  # the variable of the first new gate


@kernel
def resubstitute(
    objective: Objective, site: Site, book: Recipes, base: int, partners: Array, rng: Rng
) -> tuple[float, Array, int]:
    """The best function of `base`, one of `partners` and any signal of the pool.

    A partner of -1 is chosen here, by its promise.
    """
    values, weights, penalty = objective.values, objective.weights, objective.penalty
    place, care, wrong, pool, prices, free = site
    rows, costs, starts = book
    wants_zero = np.empty_like(care)
    for w in range(len(care)):
        wants_zero[w] = ~(values[place, w] ^ wrong[w])
    # sums[h, j] is the net weight that wants 1 among the rows with signal h on and `base` = j.
    sums, joint = np.empty((len(pool), 2)), np.empty((len(pool), 2))
    total0, total1 = _tally(objective, care, wants_zero, base, pool, sums)
    as_it_is = count_both(values[place], wants_zero, care, care, weights)[0]
    as_zero = count_both(values[0], wants_zero, care, care, weights)[0]
    present = as_it_is - as_zero - (total0 + total1) / 2
    # A move that loses more than three literals' worth would never be accepted.
    best, gain, chosen, pair = -3 * penalty, -np.inf, 0, (0, 0)
    cell, within = np.empty(8), np.empty_like(care)
    for partner in partners:
        if partner < 0:
            partner = _promising(sums, total0, total1, pool, rng)
        for w in range(len(care)):
            within[w] = care[w] & values[partner, w]
        part0, part1 = _tally(objective, within, wants_zero, base, pool, joint)
        for h in range(len(pool)):
            signal = pool[h]
            if signal == base or (signal == partner and signal != 0):
                continue
            # Bit 0 of a cell is the base, bit 1 the partner and bit 2 the signal.
            cell[6], cell[7] = joint[h, 0], joint[h, 1]
            cell[4], cell[5] = sums[h, 0] - cell[6], sums[h, 1] - cell[7]
            cell[2], cell[3] = part0 - cell[6], part1 - cell[7]
            cell[0], cell[1] = total0 - part0 - cell[4], total1 - part1 - cell[5]
            for support in range(4 if signal else 0, 8 if signal else 4):
                if (support == 1 and base == place) or (support & 2 and partner == 0):
                    continue
                floor = present + penalty * _price(prices, place, support, base, partner, signal)
                gates_at_least = max(0, (support & 1) + (support >> 1 & 1) + (support >> 2) - 1.4)
                if _ceiling(cell, support) - floor - penalty * gates_at_least <= best:
                    continue
                # A little jitter lets the search drift among equally good forms.
                jitter = 0.3 * penalty * rng.random()
                for r in range(starts[support], starts[support + 1]):
                    score = -floor - penalty * costs[r]
                    for i in range(8):
                        score += cell[i] * ((rows[r, 0] >> i & 1) - 0.5)
                    if score + jitter > best:
                        best, gain, chosen, pair = score + jitter, score, r, (partner, signal)
    added, literal = _gates_of(rows[chosen], base, pair[0], pair[1], free)
    return gain, added, literal


@kernel
def _gates_of(recipe: Array, base: int, partner: int, signal: int, free: int) -> tuple[Array, int]:
    variables = (0, base, partner, signal, free, free + 1)
    added = np.empty((2, 4), dtype=np.int64)
    for i in range(8):
        entry = recipe[1 + i]
        added[i >> 2, i & 3] = 2 * variables[entry >> 1] + (entry & 1) if i & 3 else entry
    return added, 2 * variables[recipe[9] >> 1] + (recipe[9] & 1)


@inner_kernel
def _price(prices: Array, place: int, support: int, base: int, partner: int, signal: int) -> float:
    """The change in cost from reading the signals in `support` where `place` was."""
    r0, r1, r2 = support & 1, support >> 1 & 1, support >> 2
    kept = r0 * prices[0, base] + r1 * prices[0, partner] + r2 * prices[0, signal]
    fresh = r1 * prices[1, partner] + r2 * prices[1, signal]
    return float(min(kept - prices[0, place], 0.0) + fresh)


@kernel
def resubstitute_on_steps(
    objective: Objective, site: Site, book: Recipes, base: int, partner: int, rng: Rng
) -> tuple[float, Array, int]:
    """As `resubstitute`, where the halves of the words are the two ends of a walk's steps.

    A step counts as wrong if just one of its ends is. That is no sum over the cells of a truth
    table, so recipes are scored one at a time, and only a sample of the larger ones.
    """
    values, weights, penalty = objective.values, objective.weights, objective.penalty
    place, care, wrong, pool, prices, free = site
    rows, costs, starts = book
    half = len(care) // 2
    if_off, toggled = np.empty_like(care), np.empty_like(care)
    present = wrong_steps(wrong, values[0], values[0], weights)
    gain, chosen, found = -np.inf, 0, 0
    for support in (0, 1, 4, 5, 6, 7):
        if support == 1 and base == place:
            continue
        for r in range(starts[support], starts[support + 1]):
            if support > 5 and rng.random() > 0.2:
                continue
            t = [np.uint64(-(rows[r, 0] >> i & 1)) for i in range(8)]
            low0, low1, low2, low3, high0, high1, high2, high3 = t
            for w in range(2 * half):
                a, b = values[base, w], values[partner, w]
                low = ~b & (~a & low0 | a & low1) | b & (~a & low2 | a & low3)
                high = ~b & (~a & high0 | a & high1) | b & (~a & high2 | a & high3)
                if_off[w] = wrong[w] ^ (care[w] & (low ^ values[place, w]))
                toggled[w] = care[w] & (low ^ high)
            for signal in pool[1:] if support > 3 else pool[:1]:
                price = costs[r] + _price(prices, place, support, base, partner, signal)
                score = present - wrong_steps(if_off, toggled, values[signal], weights)
                if score - penalty * price > gain and (signal != base or signal == 0):
                    gain, chosen, found = score - penalty * price, r, signal
    added, literal = _gates_of(rows[chosen], base, partner, found, free)
    return gain, added, literal


@inner_kernel
def wrong_steps(wrong: Array, toggled: Array, signal: Array, weights: Array) -> int:
    half = len(wrong) // 2
    later, later_toggled, later_signal = wrong[half:], toggled[half:], signal[half:]
    total = 0
    for w in range(half):
        ends = wrong[w] ^ (toggled[w] & signal[w]) ^ later[w] ^ (later_toggled[w] & later_signal[w])
        total += popcount(ends) * weights[w]
    return total


@kernel
def _tally(
    objective: Objective, rows: Array, wants_zero: Array, base: int, pool: Array, sums: Array
) -> tuple[float, float]:
    """Fill `sums` for the pool, and return the same two sums over all of `rows`."""
    values, weights, zero = objective.values, objective.weights, objective.values[0]
    off, on = np.empty_like(rows), np.empty_like(rows)
    for w in range(len(rows)):
        off[w], on[w] = rows[w] & ~values[base, w], rows[w] & values[base, w]
    # Counting `signal XOR wants_zero` gives the net weight with one popcount, up to this offset.
    offset0, offset1 = count_both(zero, wants_zero, off, on, weights)
    for h in range(len(pool)):
        a, b = count_both(values[pool[h]], wants_zero, off, on, weights)
        sums[h, 0], sums[h, 1] = a - offset0, b - offset1
    a, b = count_both(rows, zero, off, on, weights)
    return float(a - 2 * offset0), float(b - 2 * offset1)


@inner_kernel
def _ceiling(cell: Array, support: int) -> float:
    """No function of the signals in `support` scores more than this."""
    total = 0.0
    if not support & 1:
        for i in range(0, 8, 2):
            total += abs(cell[i] + cell[i + 1])
    elif not support & 2:
        for i in (0, 1, 4, 5):
            total += abs(cell[i] + cell[i + 2])
    else:
        least, reads_partner, reads_signal = np.inf, False, False
        for i in range(8):
            total += abs(cell[i])
            least = min(least, abs(cell[i]))
            reads_partner |= (cell[i] > 0) != (cell[i ^ 2] > 0)
            reads_signal |= (cell[i] > 0) != (cell[i ^ 4] > 0)
        # If the best function ignores a signal, one that reads it must get some cell wrong.
        if support == 7 and not (reads_partner and reads_signal):
            total -= 2 * least
    return float(total / 2)


@kernel
def _promising(sums: Array, total0: float, total1: float, pool: Array, rng: Rng) -> int:
    """A signal that splits the rows unevenly, favouring the more uneven."""
    best, chosen = -1.0, 0
    for h in range(len(pool)):
        low, high = sums[h, 0], sums[h, 1]
        lean = min(abs(low), abs(total0 - low)) + min(abs(high), abs(total1 - high))
        score = (abs(total0) / 2 + abs(total1) / 2 - lean) * rng.random() ** 3
        if score > best and pool[h]:
            best, chosen = score, pool[h]
    return chosen


@kernel
def graft(objective: Objective, site: Site, and_only: bool, rng: Rng) -> tuple[float, Array, int]:
    """Join the place by OR, AND NOT or XOR to a conjunction that is grown to hold wrong rows."""
    values, weights, penalty = objective.values, objective.weights, objective.penalty
    place, care, wrong, pool, prices, free = site
    mode = int(rng.random() * (2 if and_only else 2.6))
    zero, fixed, broken = np.zeros_like(care), np.empty_like(care), np.empty_like(care)
    for w in range(len(care)):
        word = values[place, w]
        region = care[w] & (~word if mode == 0 else word if mode == 1 else care[w])
        fixed[w], broken[w] = region & wrong[w], region & ~wrong[w]
    hits, misses = count_both(care, zero, fixed, broken, weights)
    rate = min(0.45, hits / (hits + misses + 1))
    added = np.zeros((_LONGEST_TERM + 1, 4), dtype=np.int64)
    gain, length, price, term = -np.inf, 0, 0.0, 1
    for depth in range(_LONGEST_TERM):
        best, literal, counts = 0.0, -1, (0, 0)
        for signal in pool:
            a, b = count_both(values[signal], zero, fixed, broken, weights)
            for negate in range(2):
                if negate:
                    a, b = hits - a, misses - b
                if a > 0 and b < misses:
                    z = (a - rate * (a + b)) / np.sqrt(a + b)
                    if z > best:
                        z *= 1 - rng.random() / (1 + depth) ** 2
                        if z > best:
                            best, literal, counts = z, 2 * signal + negate, (a, b)
        if literal < 0:
            break
        hits, misses = counts
        flip = np.uint64(-(literal & 1))
        for w in range(len(care)):
            fixed[w] &= values[literal >> 1, w] ^ flip
            broken[w] &= values[literal >> 1, w] ^ flip
        added[depth, 0], added[depth, 1], added[depth, 2] = AND, term, literal
        term = 2 * (free + depth)
        price += penalty * (1 + prices[1, literal >> 1])
        if hits - misses - price > gain:
            gain, length = hits - misses - price, depth + 1
        if hits - price <= max(gain, 0):
            break
    term = 2 * (free + length - 1)
    added[length, 0] = XOR if mode == 2 else AND
    added[length, 1], added[length, 2] = 2 * place + (mode == 0), term + 1 - (mode == 2)
    return gain, added[: length + 1].copy(), 2 * (free + length) + (mode == 0)
