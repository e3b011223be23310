"""shiftlearn report"""

from pathlib import Path
from typing import Annotated

from typer import Argument

from shiftlearn.cli import options, output


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The result folder of a sweep.")],
    json: options.Json = False,
) -> None:
    """Write a result folder's report as one HTML page, with its figures as PNG and PDF."""
    from shiftlearn.training.reporting import write_report

    page = write_report(folder)
    if json:
        output.say_json({"report": str(page)})
    else:
        output.say(f"The report is {page}")
