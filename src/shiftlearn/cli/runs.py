"""Printing the runs of `train`, `sweep` and `reproduce`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftlearn.cli import output
from shiftlearn.cli.progress import progress
from shiftlearn.errors import ShiftlearnError
from shiftlearn.progress import Report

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


def say_table_one(folder: Path) -> None:
    from shiftlearn.experiments.store import Store
    from shiftlearn.report import table_one

    store = Store(folder)
    records = {key: stored.record for key, stored in store.results().items()}
    for study in filter(table_one.is_table, store.studies()):
        for table in table_one.tables(table_one.rows_of(study, records)):
            output.say(table.title)
            output.say_table(table.header, table.rows)
            output.say()
    output.say(table_one.LEGEND)


def run_study(
    run: Callable[[Report], Any],
    as_json: bool,
    closing: str,
    show: Callable[[], None] | None = None,
) -> None:
    """Run a sweep and print its outcome. It fails if any run did, once all are through."""
    try:
        with progress("sweep") as report:
            result = run(report)
    except KeyboardInterrupt:
        output.tell("Interrupted. Finished runs are kept, and the same command resumes.")
        raise
    if show and result.runs and not as_json:
        show()
    else:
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
