"""Arrays of bits and labels as a dataset."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.bits import as_array, as_bits
from shiftlearn.core.dataset import Dataset, space_of
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_inputs
from shiftlearn.functions.netlist import default_names


def from_arrays(x: ArrayLike, y: ArrayLike, names: Sequence[str] | None = None) -> Dataset:
    """`y` has a label for each row, or a row of them. NaN is a missing one."""
    rows, labels = as_bits(x, "inputs"), as_array(y, "labels").astype(np.float64)
    if rows.ndim != 2 or labels.ndim not in (1, 2) or len(labels) != len(rows):
        raise InputError(
            f"rows of shape (n, d) need labels of shape (n,), not {rows.shape} and {labels.shape}"
        )
    require_inputs(rows.shape[1])
    names = names or tuple(map(str, getattr(x, "columns", default_names(rows.shape[1]))))
    if labels.ndim == 1:
        return Dataset(space_of(names, rows), rows, labels[:, None], ("y",))
    outputs = tuple(f"y{j}" for j in range(labels.shape[1]))
    return Dataset(space_of(names, rows), rows, labels, outputs)
