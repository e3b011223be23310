"""Printing the runs of `train`, `sweep` and `reproduce`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftlearn.cli import output
from shiftlearn.cli.progress import progress
from shiftlearn.core.errors import ShiftlearnError
from shiftlearn.core.progress import Report

_MOST_ROWS = 80
_DISPENSABLE = ("test error", "seconds")


def say_runs(result: dict[str, Any], as_json: bool) -> None:
    from shiftlearn.plots.summary import summary_table

    if as_json:
        output.say_json(result)
    elif runs := result["runs"]:
        networks = [run for run in runs if "method" not in run]
        learners = [run for run in runs if "method" in run]
        always = ["target"] * (len({run["target"] for run in runs}) > 1)
        tables = [summary_table(part, always) for part in (networks, learners) if part]
        for number, (header, rows) in enumerate(tables):
            if number:
                output.say()
            _say_by_target(header, rows[:_MOST_ROWS])
            if len(rows) > _MOST_ROWS:
                output.say(f"... and {len(rows) - _MOST_ROWS} more rows, which 'report' shows.")
        if len(runs) > sum(len(rows) for _, rows in tables):
            output.say("Figures are medians over the seeds.")


def _say_by_target(header: list[str], rows: list[list[str]]) -> None:
    """Targets are long, so one with several rows becomes their heading."""
    targets = list(dict.fromkeys(row[0] for row in rows))
    if header[0] != "target" or len(targets) == len(rows):
        output.say_table(header, rows, _DISPENSABLE)
        return
    for number, target in enumerate(targets):
        output.say(f"\n{target}" if number else target)
        output.say_table(header[1:], [row[1:] for row in rows if row[0] == target], _DISPENSABLE)


def say_table_one(folder: Path, runs: list[dict[str, Any]]) -> None:
    from shiftlearn.io.store import Store
    from shiftlearn.plots import table_one

    for study in filter(table_one.is_table, Store(folder).studies()):
        for table in table_one.tables(table_one.rows_of(study, runs)):
            output.say(table.title)
            output.say_table(table.header, table.rows)
            output.say()
    output.say(table_one.LEGEND)


def run_study(
    run: Callable[[Report], Any],
    as_json: bool,
    closing: str,
    show: Callable[[list[dict[str, Any]]], None] | None = None,
) -> None:
    """Run a sweep and print its outcome. It fails if any run did, once all are through."""
    try:
        with progress("sweep") as report:
            result = run(report)
    except KeyboardInterrupt:
        output.tell("Interrupted. Finished runs are kept, and the same command resumes.")
        raise
    if show and result.runs and not as_json:
        show(result.runs)
    else:
        say_runs(result.to_dict(), as_json)
    if not as_json:
        output.say(f"Computed {result.computed} and reused {result.reused}. {closing}")
    if result.failed:
        _tell_failures(result.failed, result.runs)
        raise ShiftlearnError(f"{len(result.failed)} failed. The same command tries them again.")


def _tell_failures(failed: list[dict[str, Any]], finished: list[dict[str, Any]]) -> None:
    from shiftlearn.plots.summary import describe, varying

    shown = failed[:_MOST_ROWS]
    for where in filter(None, dict.fromkeys(run["traceback"] for run in shown)):
        output.tell(where)
    keys = list(dict.fromkeys(["target", "shift", "method", *varying([*failed, *finished])]))
    for run in shown:
        output.tell(f"failed: {describe(run, keys)}, seed {run['seed']}: {run['error']}")
