"""Choose the rows to label."""

import os
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.blackbox.design.bookkeeping import is_design
from shiftlearn.blackbox.design.constraints import Constraints
from shiftlearn.blackbox.design.designing import Design, centre_of, make_design, read_centres
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Bits, as_bits, as_rows
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_inputs
from shiftlearn.functions.netlist import default_names
from shiftlearn.io.tables.names import read_names
from shiftlearn.io.tables.reader import read_table


def design(
    inputs: int | PathLike | Sequence[str] | None,
    budget: int,
    *,
    method: str = "auto",
    seed: int = 0,
    fixed: Mapping[str, int] | None = None,
    one_of: Sequence[Sequence[str]] = (),
    implies: Sequence[tuple[str, str]] = (),
    around: PathLike | Mapping[str, int] | ArrayLike | None = None,
    top_up: Sequence[PathLike] | PathLike = (),
) -> Design:
    """`budget` rows to label, chosen without knowing the rule.

    `inputs` is their number, their names, or a file of names. `one_of` groups have exactly one
    input on. In `implies`, ("a", "!b") says that b is off whenever a is on. `around` is a row
    that is known to fail. `top_up` names the earlier batches, whose inputs serve if `inputs` is
    None and whose rows are not repeated.

    >>> design(["cache", "threads", "debug"], 400, fixed={"debug": 0}).x.shape
    (400, 3)
    """
    paths = [top_up] if isinstance(top_up, str | os.PathLike) else top_up
    earlier = [read_table(path, labelled=False) for path in paths]
    names = _names(inputs) if inputs is not None or not earlier else earlier[0].names
    for table in earlier:
        if table.names != names:
            raise InputError(f"--top-up {table.source} has other inputs than this design")
    if isinstance(budget, bool) or not isinstance(budget, int | np.integer):
        raise InputError(f"budget must be a whole number of labels, not {budget!r}")
    constraints = Constraints(names, fixed, one_of, implies)
    tags = [
        tag for t in earlier for tag in (t.bookkeeping["_batch"] if is_design(t) else ["plain"])
    ]
    result = make_design(constraints, int(budget), method, seed, _centres(around, names), tags)
    for table in earlier:
        _warn_if_unfixed(table, result.x)
    return result


def _names(inputs: int | PathLike | Sequence[str] | None) -> tuple[str, ...]:
    if isinstance(inputs, int | np.integer):
        require_inputs(inputs)
        return default_names(inputs)
    if isinstance(inputs, str | os.PathLike):
        return read_names(inputs)
    if inputs is None:
        raise InputError("give --inputs: their number, or a file with one name a line")
    names = tuple(inputs)
    if not all(isinstance(name, str) and name for name in names) or len(set(names)) < len(names):
        raise InputError("the inputs' names must be text, and all different")
    require_inputs(len(names))
    return names


def _centres(
    around: PathLike | Mapping[str, int] | ArrayLike | None, names: Sequence[str]
) -> Bits | None:
    if around is None:
        return None
    if isinstance(around, str | os.PathLike):
        return read_centres(around, names)
    if isinstance(around, Mapping):
        return centre_of(dict(around), names, "around")
    if not len(rows := as_rows(np.atleast_2d(as_bits(around, "around")), len(names))):
        raise InputError("around needs at least one row")
    return rows


def _warn_if_unfixed(table: Dataset, x: Bits) -> None:
    freed = np.flatnonzero((np.ptp(table.x, axis=0) == 0) & (np.ptp(x, axis=0) == 1))
    if len(freed):
        notice(
            f"'{table.names[freed[0]]}' is fixed in {table.source} but varies here. A top-up does "
            "not inherit constraints: give them again."
        )
