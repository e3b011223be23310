"""Fit a rule to labelled rows."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.blackbox.design.designing import Design
from shiftlearn.blackbox.fit.tables import FitResult, fit_tables
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import as_array, as_bits
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_inputs
from shiftlearn.functions.netlist import default_names
from shiftlearn.io.tables.reader import Table, read_table


def fit(
    data: PathLike | Sequence[PathLike] | Design | ArrayLike,
    y: ArrayLike | None = None,
    *,
    method: str = "auto",
    label: str | None = None,
    positive: str | None = None,
    threshold: float | None = None,
    ignore: Sequence[str] = (),
    noise: float | None = None,
    seed: int = 0,
) -> FitResult:
    """Fit a rule, and audit it on rows that are kept from the fit.

    `data` is one table's path or several, or else a design or an (n, d) array of bits with its
    labels `y`, in which NaN is a missing label. `label`, `positive`, `threshold` and `ignore` say
    how to read a file. `noise` declares the chance of a wrong label, where it is known.

    >>> from shiftlearn.blackbox.design.design import design
    >>> rows = design(20, 600)
    >>> fit(rows, rows.x[:, 2] ^ rows.x[:, 5]).rule.formula()
    'x2 XOR x5'
    """
    if y is not None:
        return fit_tables([_in_memory(data, y)], method, noise, seed)
    given = data if isinstance(data, list | tuple) else [data]
    paths = [path for path in given if isinstance(path, str | os.PathLike)]
    if not paths or len(paths) < len(given):
        raise InputError("give the path of a labelled table, or rows together with their labels y")
    ignore = [ignore] if isinstance(ignore, str) else ignore
    tables = [read_table(path, label, positive, threshold, ignore=ignore) for path in paths]
    return fit_tables(tables, method, noise, seed)


def _in_memory(data: object, y: ArrayLike) -> Table:
    x = data.x if isinstance(data, Design) else as_bits(data, "inputs")  # type: ignore[arg-type]
    labels = as_array(y, "labels")
    if x.ndim != 2 or labels.shape != (len(x),):
        raise InputError(
            f"rows of shape (n, d) need labels of shape (n,), not {x.shape} and {labels.shape}"
        )
    require_inputs(x.shape[1])
    columns = data.names if isinstance(data, Design) else getattr(data, "columns", None)
    known = ~np.isnan(labels)
    return Table(
        path="the data",
        names=default_names(x.shape[1]) if columns is None else tuple(map(str, columns)),
        x=x,
        missing=None,
        label="y",
        y=as_bits(np.where(known, labels, 0), "labels"),
        has_label=known,
        bookkeeping=data.bookkeeping if isinstance(data, Design) else {},
        lines=np.arange(1, len(x) + 1),
        coding=(),
    )
