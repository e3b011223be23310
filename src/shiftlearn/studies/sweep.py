"""Run a study: the user's own, or one of the paper's."""

import tomllib
from contextlib import nullcontext
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

from shiftlearn.core.atomic import PathLike, require_folder
from shiftlearn.core.errors import InputError
from shiftlearn.core.progress import Report
from shiftlearn.core.spec import look_up
from shiftlearn.io.store import Store
from shiftlearn.studies.scheduling import SweepResult, run_sweep
from shiftlearn.studies.study import StudyLike, read_study

FIGURES = ("fig1", "fig2", "fig3", "fig4", "table1")


def sweep(
    study: StudyLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    keep_weights: bool = False,
    progress: Report | None = None,
) -> SweepResult:
    """Compute the runs of a study that the folder `out` does not hold yet.

    The study is a TOML file, or a dict of the same shape. Its runs go to `jobs` local processes, or
    to the Dask cluster at the address `scheduler`. Without `out`, nothing is kept on disk.

    >>> grid = {"target": {"name": "parity", "d": [6, 8], "k": 2}, "net": 64}
    >>> sweep({"grid": grid}).to_pandas()["target.d"].tolist()
    [6, 8]
    """
    parsed = read_study(study)
    keep_weights = keep_weights or parsed.keep_weights
    if keep_weights and out is None:
        raise InputError("keeping weights needs out, a folder for them")
    with TemporaryDirectory() if out is None else nullcontext(out) as folder:
        require_folder(folder)
        store, panels = Store(folder), parsed.panels
        if panels or parsed.titled:
            store.save_study(parsed.title, panels)
        return run_sweep(
            parsed.jobs, store, jobs, scheduler, progress, keep_weights=keep_weights, panels=panels
        )


def reproduce(
    figure: str,
    out: PathLike,
    *,
    quick: bool = False,
    circuits: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Report | None = None,
) -> SweepResult:
    """Run the study behind one of the paper's figures or its table, and write a report into `out`.

    Table 1 also covers real circuits, if `circuits` is a folder that holds them.
    """
    look_up(figure, dict.fromkeys(FIGURES), "figure")
    name = f"figures/{figure}{'-quick' * quick}.toml"
    plan = tomllib.loads((resources.files("shiftlearn.studies") / name).read_text())
    if figure == "table1":
        from shiftlearn.studies.table_one import run_table

        require_folder(out)
        folder = Path(circuits) if circuits else None
        result = run_table(plan, folder, Store(out), jobs, scheduler, progress)
    elif circuits is not None:
        raise InputError(f"{figure} uses no circuits. Leave out --circuits, or ask for table1.")
    else:
        result = sweep(plan, out, jobs=jobs, scheduler=scheduler, progress=progress)
    if result.runs:
        from shiftlearn.training.reporting import write_report

        write_report(out)
    return result
