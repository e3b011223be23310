"""shiftlearn sweep"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from shiftlearn.cli import options
from shiftlearn.cli.runs import run_study


def command(
    study: Annotated[Path, Argument(metavar="STUDY", help="A TOML file with a [grid] of runs.")],
    out: options.ResultFolder,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Run a grid of networks or learners, computing only what is missing."""
    from shiftlearn.studies.sweep import sweep

    run_study(
        lambda report: sweep(study, out, jobs=jobs, scheduler=scheduler, progress=report),
        json,
        f"The results are in {out}; 'shiftlearn report' draws them.",
    )
