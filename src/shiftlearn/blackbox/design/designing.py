"""A design in the user's names, and advice on what its budget can detect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftlearn.analysis.audit import best_bound
from shiftlearn.blackbox.design.batches import METHODS, audit_pairs, design_batch, useful_budget
from shiftlearn.blackbox.design.bookkeeping import describe
from shiftlearn.blackbox.design.constraints import Constraints
from shiftlearn.blackbox.design.layout import Batch
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Bits, seeded
from shiftlearn.core.errors import InputError, notice, suggest
from shiftlearn.io.files import ending, read_json
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.writer import write_table

_ADVISED_NOISE = 0.05


@dataclass(frozen=True, eq=False)
class Design:
    """Rows to label, shuffled so that drift while labelling cannot look like a rule."""

    names: tuple[str, ...]
    x: Bits
    bookkeeping: dict[str, list[str]]
    method: str
    advice: tuple[str, ...]

    def save(self, path: PathLike) -> None:
        """Write a CSV file that `label` and `fit` read."""
        write_table(path, self.names, self.x, self.bookkeeping)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "inputs": list(self.names),
            "rows": len(self.x),
            "method": self.method,
            "advice": list(self.advice),
        }


def make_design(
    constraints: Constraints,
    budget: int,
    method: str,
    seed: int,
    centres: Bits | None,
    earlier: Sequence[str] = (),
) -> Design:
    """`earlier` holds the tags of the batches that this one tops up, and must not repeat."""
    if method not in METHODS:
        raise InputError(f"a design has no method '{method}'. {suggest(method, METHODS)}")
    rng = seeded(seed, "design", *sorted(set(earlier)))
    lifted = None
    if centres is not None:
        lifted = constraints.lift(centres)
        if len(moved := np.flatnonzero((constraints.apply(lifted, rng) != centres).any(axis=0))):
            notice(
                f"the --around row breaks a constraint on '{constraints.names[moved[0]]}', so "
                "the rows lie near it but may never give the same label"
            )
    free = design_batch(method, constraints.free_bits, budget, rng, lifted)
    batch = Batch(constraints.apply(free.x, rng), free.roles, free.places)
    batch = batch.take(rng.permutation(budget))
    d = len(constraints.names)
    if budget < (useful := useful_budget(method, d)) and centres is None and not earlier:
        notice(
            f"a budget of {budget:,} is too small for most rules on {d:,} inputs. "
            f"Give {useful:,} or more, or design --around a failing configuration."
        )
    advice = _advice(method, d, budget, centres is not None, bool(len(constraints.inputs)))
    return Design(constraints.names, batch.x, describe(batch, method), method, advice)


def _advice(method: str, d: int, budget: int, around: bool, constrained: bool) -> tuple[str, ...]:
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
        f"At one second a row, labelling takes {_duration(budget)} on one core.",
    )


def widest_and(budget: int, d: int) -> int:
    return int(math.log2(budget / (5 * math.log2(4 * d))))


def largest_junta(budget: int, d: int) -> int:
    return int(math.log2(budget / 24)) if budget >= useful_budget("auto", d) else 0


def widest_near(budget: int) -> int:
    return max(1, int(6 * math.log2(budget / 150)))


def _duration(seconds: int) -> str:
    return f"{seconds / 3600:.1f} hours" if seconds > 5400 else f"{math.ceil(seconds / 60)} min"


def read_centres(path: PathLike, names: Sequence[str]) -> Bits:
    """Rows from a JSON object of flags, or a table. Of a labelled table, those labelled 1."""
    if ending(path) == ".json":
        if not isinstance(flags := read_json(path), dict):
            raise InputError(f'{path} must hold one object, such as {{"{names[0]}": 1, ...}}')
        return centre_of(flags, names, str(path))
    labelled = any(column.is_label for column in Sheet(path).columns)
    table = read_table(path, labelled=labelled)
    if not len(rows := table.x[table.bits == 1] if labelled else table.x):
        raise InputError(f"{path} has no row labelled 1 to design around")
    _require_all(table.names, names, str(path))
    if table.missing is not None:
        line = table.lines[table.missing.any(axis=1)][0]
        raise InputError(f"{path}, line {line}: an input has no value. Give each 0 or 1.")
    position = {name: j for j, name in enumerate(table.names)}
    return np.ascontiguousarray(rows[:, [position[name] for name in names]])


def centre_of(flags: dict[str, Any], names: Sequence[str], place: str) -> Bits:
    _require_all(list(flags), names, place)
    for name, value in flags.items():
        if value not in (0, 1):
            raise InputError(f"in {place}, '{name}' must be 0, 1, true or false, not {value!r}")
    return np.array([[flags[name] for name in names]], dtype=np.uint8)


def _require_all(given: Sequence[str], names: Sequence[str], place: str) -> None:
    if unknown := sorted(set(given) - set(names)):
        raise InputError(f"in {place}, '{unknown[0]}' is no input. {suggest(unknown[0], names)}")
    if absent := sorted(set(names) - set(given)):
        more = f" and {len(absent) - 1:,} more" if len(absent) > 1 else ""
        raise InputError(f"{place} gives no value for '{absent[0]}'{more}. Give every input one.")
