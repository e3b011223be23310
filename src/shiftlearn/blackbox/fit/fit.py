"""Fit a rule to labelled rows."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from shiftlearn.blackbox.data import Data, as_dataset
from shiftlearn.blackbox.fit.tables import FitResult, fit_dataset
from shiftlearn.core.bits import as_bits


def fit(
    data: Data,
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
    dataset = as_dataset(
        data, y, label=label, positive=positive, threshold=threshold, ignore=ignore
    )
    as_bits(dataset.y[dataset.labelled], "labels")
    return fit_dataset(dataset, method, noise, seed)
