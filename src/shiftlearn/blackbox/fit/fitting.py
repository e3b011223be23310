"""From labelled rows to one rule: run the fitters, and choose among what they return."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from threadpoolctl import threadpool_limits

from shiftlearn.analysis.votes import vote_margins, voted_junta
from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.blackbox.fit import smoothers
from shiftlearn.blackbox.fit.bitsets import parity_of
from shiftlearn.blackbox.fit.evidence import influences
from shiftlearn.blackbox.fit.formulas import READABLE_COST, FormulaSearch
from shiftlearn.blackbox.fit.parities import dominant_parity, heavy_parities, peel_parities
from shiftlearn.blackbox.fit.screening import Screen, Screener
from shiftlearn.blackbox.fit.sketch import BITS_PER_LITERAL, Sketch, label_bits
from shiftlearn.blackbox.fit.tidying import plainest, without_idle_terms
from shiftlearn.blackbox.fit.workbench import Workbench
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.boosted import Xor
from shiftlearn.functions.dnf import Dnf
from shiftlearn.functions.parity import Parity, constant

_WHOLE_PARITY = 12  # a larger parity stays one column, which the search does not take apart
_MOST_SEARCHED_ROWS = 1 << 18
_MOST_SMOOTHED_ROWS = 1 << 16
_LARGEST_TABLE = 18


@dataclass(frozen=True, eq=False)
class Fitted:
    rule: BooleanFunction
    model: str  # which kind of model won
    readable: BooleanFunction | None = None  # the best short formula, if the rule is not one
    hints: Array = field(default_factory=lambda: np.zeros(0, dtype=np.int64))  # see `_hints`


def fit_rule(batch: Batch, y: Bits, method: str, rng: Rng, effort: float = 1.0) -> Fitted:
    """The best rule for rows that are all labelled, none of them audit rows."""
    d = batch.x.shape[1]
    if not len(y) or y.min() == y.max():
        return Fitted(constant(d, int(y.max(initial=0))), "constant")
    if len(y) > _MOST_SEARCHED_ROWS:
        batch, y = batch.take(kept := _sample(batch, _MOST_SEARCHED_ROWS, rng)), y[kept]
    # One thread, so that sums are taken in one order and the rule is the same on every run.
    with threadpool_limits(1):
        screener = Screener(batch)
        known = peel_parities(batch, y)
        tries = effort * (8 if method == "parity" else 1)
        if (dominant := dominant_parity(batch, y, rng, tries)) is not None:
            known = [dominant, *(s for s in known if not np.array_equal(s, dominant))]
        if method == "parity":
            return _best_parity(batch.x, y, known, screener(y))
        bench = Workbench(batch.x, y, [s for s in known if len(s) > _WHOLE_PARITY], rng)
        search = FormulaSearch(bench, screener, effort, rng)
        sketch = search.run(known, trees=method == "auto")
        return _choose(batch, search, sketch, screener, rng)


def _sample(batch: Batch, size: int, rng: Rng) -> Array:
    """Rows for a fit of bounded cost. Walks are cut short, so that their steps stay whole."""
    steps = batch.places[:, 1].astype(np.float64)
    for chain in np.unique(batch.places[:, 0]):
        own = batch.places[:, 0] == chain
        steps[own] /= 1 + steps[own].max()
    turn = np.where(batch.roles == Role.WALK, steps, rng.random(len(steps)))
    return np.sort(np.argsort(turn, kind="stable")[:size])


def _best_parity(x: Bits, y: Bits, known: list[Array], screen: Screen) -> Fitted:
    def length(inputs: Array) -> float:
        errors = int((parity_of(x, inputs) ^ y).sum())
        return min(x.shape[1], BITS_PER_LITERAL * len(inputs)) + label_bits(errors, len(y))

    tried = [np.zeros(0, dtype=np.int64), *known, *heavy_parities(x, y, screen, screen.ranking, 1)]
    inputs = min(tried, key=length)
    negate = bool((parity_of(x, inputs) ^ y).mean() > 0.5)
    return Fitted(Parity(x.shape[1], inputs, negate), "parity" if len(inputs) else "constant")


def _choose(
    batch: Batch, search: FormulaSearch, sketch: Sketch, screener: Screener, rng: Rng
) -> Fitted:
    """Description length decides between a formula and a table; held-out rows judge the rest."""
    bench, x, y = search.bench, batch.x, search.bench.y
    if flaky := search.flaky_rule(sketch):
        return Fitted(plainest(bench.formula(flaky)), "formula")
    rule: BooleanFunction = plainest(bench.formula(sketch))
    if isinstance(rule, Dnf) and len(rule.terms) > 1:
        rule = without_idle_terms(rule, x, y)
    model = "formula" if len(rule.reads()) else "constant"
    screen = screener(y)
    ranking = _by_influence(rule, x, screen)
    bits, table = _best_table(x, y, ranking)
    optimism = 1.2 * sketch.cost
    # A long formula has more ways than a table to fit noise, so the table gets the close calls.
    if sketch.cost > READABLE_COST / 2 and bits < sketch.bits + sketch.cost:
        rule, model, optimism = table, "table", 0.0
    wrong = rule.evaluate(x) ^ y
    if _has_structure(batch, wrong, screener, sketch):
        free = np.flatnonzero(batch.roles != Role.WALK)
        held = rng.permutation(free)[: min(len(free) // 2, len(y) // 10)]
        train = np.setdiff1d(_sample(batch, _MOST_SMOOTHED_ROWS, rng), held)
        # The rule has seen the held rows, so it is charged for the errors that this hid.
        best = wrong[held].sum() + optimism * len(held) / len(y)
        mistakes = wrong[held]
        for name, rival in _smoothed(x[train], y[train], rule, screen, ranking):
            missed = rival.evaluate(x[held]) ^ y[held]
            differing = (missed != mistakes).sum()
            if missed.sum() < min(best, mistakes.sum() + differing / 2) - 0.7 * differing**0.5 - 1:
                rule, model, best, mistakes = rival, name, missed.sum(), missed
    if model in ("formula", "constant") and (faint := search.faint_rule(sketch)):
        return Fitted(plainest(bench.formula(faint)), "formula")
    readable = None
    if model not in ("formula", "constant") or sketch.cost > 2 * READABLE_COST:
        readable = plainest(bench.formula(search.shortened(sketch)))
    return Fitted(rule, model, readable, _hints(rule, screener(rule.evaluate(x) ^ y)))


def _hints(rule: BooleanFunction, residual: Screen) -> Array:
    """The inputs that the rule leaves out, though its errors depend on them."""
    ranking = residual.ranking[:20]
    return ranking[(residual.z[ranking] > 5) & ~np.isin(ranking, rule.reads())]


def _by_influence(rule: BooleanFunction, x: Bits, screen: Screen) -> Array:
    """The inputs, by how often they decide the rule and then by the screen's evidence."""
    score = np.where(screen.z > 4, (1 - screen.theta) / 4, 0) + screen.z / 1e4
    score += influences(rule, np.ascontiguousarray(x[:: 1 + len(x) // 2048]))
    return np.argsort(-score, kind="stable")


def _best_table(x: Bits, y: Bits, ranking: Array) -> tuple[float, BooleanFunction]:
    """The table on the best-ranked inputs that has the least description length."""

    def length(k: int) -> float:
        errors = (len(y) - np.abs(vote_margins(x, y, ranking[:k])).sum()) / 2
        return (1 << k) + BITS_PER_LITERAL * k + label_bits(errors, len(y))

    sizes = range(min(len(ranking), len(y).bit_length() - 3) + 1)
    bits, k = min(((length(k), k) for k in sizes), default=(np.inf, 0))
    return bits, voted_junta(x, y, ranking[:k])


def _has_structure(batch: Batch, wrong: Bits, screener: Screener, sketch: Sketch) -> bool:
    """Whether the errors may be more than noise, so that the slower models are worth fitting."""
    ones = int(sketch.confusion[:, 1].sum())
    if (
        min(ones, len(wrong) - ones, 10 * wrong.sum()) < 60
        or (batch.roles != Role.WALK).sum() < 200
    ):
        return False
    if not len(batch.neighbours[0]):
        return bool(sketch.cost > 20 or wrong.mean() > 0.12)
    return screener.clustering(wrong) > 3.5 or (sketch.cost > 12 and wrong.mean() > 0.15)


def _smoothed(
    x: Bits, y: Bits, rule: BooleanFunction, screen: Screen, ranking: Array
) -> Iterator[tuple[str, BooleanFunction]]:
    d = x.shape[1]
    linear = np.flatnonzero(screen.theta < -0.85)
    parity = Parity(d, linear)
    rest, others = y ^ parity.evaluate(x), ranking[~np.isin(ranking, linear)]

    def beside_parity(part: BooleanFunction) -> BooleanFunction:
        return Xor(d, [parity, part]) if len(linear) else part

    yield "vote", smoothers.weighted_vote(x, y, ranking[:256])
    clear = int((screen.z[others[: _LARGEST_TABLE + 4]] > 3).sum())
    for k in range(max(8, min(clear, _LARGEST_TABLE) - 4), min(clear, _LARGEST_TABLE) + 1):
        yield "table", beside_parity(smoothers.spectral_table(x, rest, others[:k]))
    if 20 < rest.sum() < len(rest) - 20:
        hint = beside_parity(rule)
        trees = smoothers.boosted_trees(x, rest, np.sort(others[:64]), [hint], rounds=80)
        yield "boosted trees", beside_parity(trees)
