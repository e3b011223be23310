"""Runs as rows of a table."""

from typing import Any

from shiftlearn.core.atomic import PathLike
from shiftlearn.io.store import Store, tidy_row
from shiftlearn.training.results import curve_rows


def load_results(*folders: PathLike, curves: bool = False) -> list[dict[str, Any]]:
    """The runs in some result folders, as rows for `pandas.DataFrame` or `polars.DataFrame`.

    A run that is in several folders counts once. With `curves`, there is a row for each
    evaluation, which `id` ties to its run.
    """
    found = {key: run for folder in folders for key, run in Store(folder).results().items()}
    if curves:
        rows = [row for run in found.values() for row in curve_rows(run.record, run.curve())]
    else:
        rows = [tidy_row(run.record) for run in found.values()]
    columns = dict.fromkeys(column for row in rows for column in row)
    return [columns | row for row in rows]
