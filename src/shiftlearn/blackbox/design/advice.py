"""What a design's budget can be expected to find."""

import math

import numpy as np

from shiftlearn.analysis.audit import best_bound
from shiftlearn.blackbox.design.batches import audit_pairs, useful_budget
from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.core.bits import row_keys
from shiftlearn.core.durations import duration

_ADVISED_NOISE = 0.05


def advice(method: str, d: int, budget: int, around: bool, constrained: bool) -> tuple[str, ...]:
    """Rules of thumb at 5% noise. `benchmarks/black_box_checks.py advice` tries them."""
    pairs = audit_pairs(budget)
    if around:
        finds = [
            f"an AND of up to {min(d, widest_near(budget))} inputs that holds on the given row"
        ]
    elif method == "parity":
        finds = ["one parity of any size"] if budget >= useful_budget(method, d) else []
    else:
        finds = []
        if method == "auto" and (width := min(d, widest_and(budget, d))) > 1:
            finds.append(f"an AND of up to {width} inputs, which 1 row in {2**width:,} meets")
        if (size := min(d, largest_junta(budget, d))) > 1:
            finds.append(f"any function of up to {size} inputs")
        if budget >= 3 * useful_budget("fourier", d):
            finds.append("a parity of any size")
    rows = "rows near the given one" if around else "uniformly random rows"
    rows += ", changed to obey the constraints" * constrained
    audit = "They are too few to bound an error"
    if (bound := best_bound(pairs, _ADVISED_NOISE)) < 0.5:
        audit = f"It can bound an exact rule's error by about {bound:.1%}, on {rows}"
    return (
        f"At 5% noise this budget can find {'; '.join(finds) or 'very little'}.",
        f"{pairs:,} rows are labelled twice and kept for the audit. {audit}.",
        _time(budget),
    )


def covering(batch: Batch, rows: int) -> tuple[str, ...]:
    """For a design that holds every one of so many valid rows."""
    audited = int((batch.roles == Role.AUDIT).sum())
    times = np.unique(row_keys(batch.x), return_counts=True)[1].min()
    noise = "Repeats show whether there is noise."
    if audited:
        noise = f"{audited // 2:,} more are labelled twice and kept for the audit."
    elif len(batch.x) == rows:
        noise = "A larger budget buys repeats, which show whether there is noise."
    often = "once" if times == 1 else f"{times:,} times"
    covers = (
        f"This budget covers all {rows:,} rows at least {often}: without noise, any rule shows."
    )
    return covers, noise, _time(len(batch.x))


def _time(budget: int) -> str:
    return f"At one second a row, labelling takes about {duration(budget)} on one core."


def widest_and(budget: int, d: int) -> int:
    return int(math.log2(budget / (5 * math.log2(4 * d))))


def largest_junta(budget: int, d: int) -> int:
    return int(math.log2(budget / 24)) if budget >= useful_budget("auto", d) else 0


def widest_near(budget: int) -> int:
    return max(1, int(6 * math.log2(budget / 150)))
