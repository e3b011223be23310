"""Printing the runs of `train`, `sweep` and `reproduce`."""

from collections.abc import Callable
from typing import Any

from shiftlearn.cli import output
from shiftlearn.cli.progress import Report, progress
from shiftlearn.errors import ShiftlearnError

_MOST_ROWS = 80


def say_runs(result: dict[str, Any], as_json: bool) -> None:
    from shiftlearn.report.summary import summary_table

    if as_json:
        output.say_json(result)
    elif runs := result["runs"]:
        header, rows = summary_table(runs)
        output.say_table(header, rows[:_MOST_ROWS])
        if len(rows) > _MOST_ROWS:
            output.say(f"... and {len(rows) - _MOST_ROWS} more rows, which 'report' shows.")
        if len(runs) > len(rows):
            output.say("Figures are medians over the seeds.")


def run_study(run: Callable[[Report], Any], as_json: bool, closing: str) -> None:
    """Run a sweep and print its outcome. It fails if any run did, once all are through."""
    try:
        with progress("sweep") as report:
            result = run(report)
    except KeyboardInterrupt:
        output.tell("Interrupted. Finished runs are kept, and the same command resumes.")
        raise
    say_runs(result.to_dict(), as_json)
    if not as_json:
        output.say(f"Computed {result.computed} and reused {result.reused}. {closing}")
    for failure in result.failed[:_MOST_ROWS]:
        how = failure.get("shift") or failure["method"]
        output.tell(
            f"failed: {failure['target']}, {how}, seed {failure['seed']}: {failure['error']}"
        )
    if result.failed:
        raise ShiftlearnError(f"{len(result.failed)} failed. The same command tries them again.")
