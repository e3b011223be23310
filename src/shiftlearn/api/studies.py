"""Run studies, read their results, and draw their reports."""

from importlib import resources
from pathlib import Path
from typing import Any

from shiftlearn.experiments.cores import Report
from shiftlearn.experiments.store import Store, tidy_row
from shiftlearn.experiments.study import read_study
from shiftlearn.experiments.sweep import SweepResult, run_sweep
from shiftlearn.experiments.tracking import curve_rows
from shiftlearn.formats.files import PathLike
from shiftlearn.formats.records import require_folder
from shiftlearn.spec import look_up

FIGURES = ("fig1", "fig2", "fig3", "fig4")


def sweep(
    study: PathLike,
    out: PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Report | None = None,
) -> SweepResult:
    """Compute the runs of a study file that the folder `out` does not hold yet.

    They run in `jobs` local processes, or on the Dask cluster at the address `scheduler`.
    """
    parsed, store = read_study(study), Store(out)
    require_folder(out)
    if parsed.panels:
        store.save_study(parsed.title, parsed.panels)
    return run_sweep(parsed.jobs, store, jobs, scheduler, progress)


def reproduce(
    figure: str,
    out: PathLike,
    *,
    quick: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Report | None = None,
) -> SweepResult:
    """Run the study behind one of the paper's figures, and write its report into `out`."""
    look_up(figure, dict.fromkeys(FIGURES), "figure")
    name = f"{figure}-quick.toml" if quick else f"{figure}.toml"
    with resources.as_file(resources.files("shiftlearn.experiments") / "studies" / name) as study:
        result = sweep(study, out, jobs=jobs, scheduler=scheduler, progress=progress)
    if result.runs:
        write_report(out)
    return result


def write_report(folder: PathLike) -> Path:
    """Write report.html, its figures as PNG and PDF, and results.csv. Return the page's path."""
    from shiftlearn.experiments import reporting

    return reporting.write_report(folder)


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
