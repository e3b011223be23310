"""The search a batch at a time, for a box that a person or a CI system runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftlearn.blackbox.data import as_dataset
from shiftlearn.blackbox.explain.explainer import Explainer, strategy_of
from shiftlearn.blackbox.explain.strategy import Explanation
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Bits
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.space.inputs import InputSpace

_LARGEST_BATCH = 10_000


@dataclass(frozen=True, eq=False)
class NextBatch:
    """The next rows, and what the runs so far show. Once `done`, the rows are only checks."""

    space: InputSpace
    x: Bits
    done: bool
    found: Explanation


def next_batch(
    tables: Sequence[PathLike],
    size: int,
    *,
    goal: str = "cause",
    seed: int = 0,
    space: InputSpace | None = None,
    require: Sequence[str] = (),
    candidates: Bits | None = None,
) -> NextBatch:
    """The tables hold every run so far, oldest first. A row without a label could not be tested."""
    require_range("--budget", size, 1, _LARGEST_BATCH)
    data = as_dataset(list(tables), numeric=strategy_of(goal).outcome == "number")
    space = (space or data.space).requiring(*require)
    x = _over(data, space)
    usable = space.valid(x)
    if data.missing is not None:
        usable &= ~data.missing.any(axis=1)
    if not usable.all():
        notice(f"{(~usable).sum():,} rows are left out: they lack an input or break a constraint.")
    # The budget is the user's to keep, so the search never gives up for want of patience.
    explainer = Explainer(space, goal, seed, budget=len(x) + size, candidates=candidates, jobs=size)
    explainer.tell(x[usable], data.y[usable])
    return NextBatch(space, explainer.strategy.ask(size), explainer.done, explainer.result())


def _over(data: Dataset, space: InputSpace) -> Bits:
    """The rows in the space's bits. A table need not show every value of an option."""
    columns = dict(zip(data.names, data.x.T, strict=True))
    for name, values in data.categories.items():  # two values are coded by one bit
        if len(coded := [f"{name}={value}" for value in values]) == 2:
            for bit, other in (coded, coded[::-1]):
                if bit in columns:
                    columns.setdefault(other, 1 - columns[bit])
    if lacking := [name for name in space.switches if name not in columns]:
        raise InputError(f"{data.source} has no column for the input '{lacking[0]}'")
    unseen = np.zeros(len(data.x), dtype=np.uint8)
    return np.column_stack([columns.get(name, unseen) for name in space.names])
