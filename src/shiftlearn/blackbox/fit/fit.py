"""Fit a rule to labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from numpy.typing import ArrayLike

from shiftlearn.blackbox.data import Data, as_dataset
from shiftlearn.blackbox.design.layout import Batch
from shiftlearn.blackbox.fit.findings import learn_from
from shiftlearn.blackbox.fit.methods import fitter_for
from shiftlearn.blackbox.fit.rows import usable_rows
from shiftlearn.core.bits import as_bits, seeded
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.limits import require_noise
from shiftlearn.oracles.findings import Findings


@dataclass(frozen=True, repr=False, kw_only=True)
class FitResult(Findings):
    """A rule, with what rows that played no part in fitting say about it."""

    labels: int
    coding: tuple[str, ...] = ()  # how the table's words were read as bits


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


def fit_dataset(data: Dataset, method: str, noise: float | None, seed: int) -> FitResult:
    if noise is not None:
        require_noise(noise)
    rows = usable_rows(data)
    # The rows of a design for one parity tell the other fitters little.
    method = "parity" if method == "auto" and rows.methods == {"parity"} else method
    batch, y = Batch(data.x[rows.order], rows.roles, rows.places), data.bits[rows.order]
    learned = learn_from(batch, y, fitter_for(method), seeded(seed, "fit"), data.names, noise)
    return FitResult(learned.function, method, learned, labels=len(y), coding=data.coding)
