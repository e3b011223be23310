"""shiftlearn reproduce"""

from typing import Annotated

from typer import Argument, Option

from shiftlearn.cli import options
from shiftlearn.cli.runs import run_study


def command(
    figure: Annotated[str, Argument(metavar="FIGURE", help="fig1, fig2, fig3 or fig4.")],
    out: options.ResultFolder,
    quick: Annotated[
        bool, Option("--quick", help="Fewer seeds and steps: minutes in place of an hour.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Reproduce a figure of the distribution-shift paper."""
    from shiftlearn.api.studies import reproduce

    run_study(
        lambda report: reproduce(
            figure, out, quick=quick, jobs=jobs, scheduler=scheduler, progress=report
        ),
        json,
        f"The report is {out / 'report.html'}",
    )
