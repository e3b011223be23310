"""Label a table of queries, with a target or by running a command."""

from collections.abc import Callable, Collection

from shiftlearn.blackbox.run.backups import keeping_labels
from shiftlearn.blackbox.run.command import Command
from shiftlearn.blackbox.run.predictions import numeric_columns
from shiftlearn.blackbox.run.table import CommandLabelled, run_table
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array, Bits, seeded
from shiftlearn.core.cores import job_count
from shiftlearn.core.errors import notice
from shiftlearn.core.limits import require_noise
from shiftlearn.core.progress import Report
from shiftlearn.functions.base import RealFunction
from shiftlearn.functions.netlist import Netlist
from shiftlearn.io.outputs import resolve_outputs
from shiftlearn.io.tables.labelling import Labelled, label_table
from shiftlearn.io.targets import TargetLike


def label(
    target: TargetLike,
    queries: PathLike,
    out: PathLike,
    *,
    d: int | None = None,
    noise: float = 0.0,
    seed: int = 0,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Labelled:
    """Copy the table `queries` to `out`, with the target's labels in a column named `label`.

    Columns are matched to inputs by name, or else by position. A circuit with several outputs
    and none chosen gives a column for each. A callable needs `d`, its number of inputs.
    A fitted model of a number adds its 95% interval, in `label_low` and `label_high`.
    """
    rng = seeded(seed, "noise")
    source = resolve_outputs(target, d)
    if not isinstance(source, RealFunction):
        require_noise(noise)

    def evaluate(x: Bits) -> Array:
        labels = source.evaluate(x)
        labels = labels if labels.ndim == 2 else labels[:, None]
        return labels ^ (rng.random(labels.shape) < noise) if noise else labels

    if isinstance(source, Netlist):
        inputs, outputs = source.input_names, source.output_names
    else:
        inputs, outputs = source.names, None
    columns: Callable[[Bits], Array] = evaluate
    if isinstance(source, RealFunction):
        outputs, columns = numeric_columns(source, noise, rng)
    seen = getattr(source, "seen", None)
    with keeping_labels(out, outputs):
        written = label_table(
            queries,
            out,
            inputs,
            source.reads(),
            columns,
            outputs,
            seen=seen,
            encoding=encoding,
            sheet=sheet,
        )
    if written.missing:
        notice(f"No label for {written.missing:,} of {written.rows:,} rows: an input is missing.")
    return written


def label_with_command(
    command: str,
    queries: PathLike,
    out: PathLike,
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    pass_codes: Collection[int] = (0,),
    fail_codes: Collection[int] = (1,),
    match: str | None = None,
    timeout_fails: bool = False,
    seed: int = 0,
    retry_missing: bool = False,
    restart: bool = False,
    progress: Report | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> CommandLabelled:
    """Run a shell line for each row of `queries`, and copy the table to `out` with labels.

    The row is in the JSON file that $SHIFTLEARN_ROW names, and in variables such as $FLAG_debug.
    An exit status in `pass_codes` is label 0, one in `fail_codes` is label 1, and anything else is
    a missing label; 128 + n stands for signal n. With `match`, a failure counts only if its output
    holds that regular expression. With `timeout_fails`, a run that times out is a failure.
    Runs are logged beside `out`, so that a second call does only what is left.
    `progress` is called with the runs done, the runs in all and a line of status.
    """
    return run_table(
        Command(command, timeout, pass_codes, fail_codes, match, timeout_fails),
        queries,
        out,
        jobs=job_count(None) if jobs is None else jobs,
        seed=seed,
        retry_missing=retry_missing,
        restart=restart,
        progress=progress,
        encoding=encoding,
        sheet_name=sheet,
    )
