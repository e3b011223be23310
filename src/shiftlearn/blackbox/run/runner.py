"""Labelling a table by running a user's command once for each row."""

import hashlib
import json
import math
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from shiftlearn.blackbox.design.bookkeeping import verified
from shiftlearn.blackbox.run import worker
from shiftlearn.blackbox.run.log import Run, open_log
from shiftlearn.blackbox.run.pool import open_pool
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array, seeded
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.durations import duration
from shiftlearn.core.errors import InputError, ShiftlearnError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.progress import Report
from shiftlearn.io.files import excerpt
from shiftlearn.io.tables.labelling import Labelled, write_labelled
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.vocabulary import ABSENT

_WRONG_USAGE = 2
_CANNOT_START = (_WRONG_USAGE, 126, 127)  # the shell cannot run the command, or find it
_FIRST_RUNS = 10
_ENVIRONMENT_BYTES = 200_000  # well inside what every system allows


@dataclass(frozen=True, repr=False)
class CommandLabelled(Labelled):
    """`ran` rows were run now, and `reused` came from the `log`."""

    ran: int
    reused: int
    log: str


@dataclass(frozen=True)
class Command:
    """A shell line, and the exit statuses that mean the labels 0 and 1."""

    line: str
    timeout: float | None
    pass_codes: Collection[int]
    fail_codes: Collection[int]

    def __post_init__(self) -> None:
        if os.name != "posix":
            raise InputError("--command needs Linux or macOS. On Windows, run it under WSL.")
        if not self.line.strip() or "\0" in self.line:
            raise InputError("--command needs a shell line, such as 'python check.py'")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise InputError(f"--timeout must be a number of seconds above 0, not {self.timeout}")
        if shared := set(self.pass_codes) & set(self.fail_codes):
            raise InputError(f"--pass-codes and --fail-codes both hold {min(shared)}. Keep one.")

    def label(self, run: Run | None) -> int:
        status = run.status if run else None
        return 0 if status in self.pass_codes else 1 if status in self.fail_codes else ABSENT

    def could_not_start(self, run: Run) -> bool:
        return run.status in _CANNOT_START and self.label(run) == ABSENT


def variable_names(names: Sequence[str]) -> list[str]:
    """FLAG_ and the name, with _ for each character that a shell does not allow.

    Where two would be equal, a name that needed no change wins, and the others get _2, _3...
    """
    plain = [f"FLAG_{re.sub(r'[^A-Za-z0-9_]', '_', name)}" for name in names]
    variables, taken, given = list(plain), set(plain), Counter[str]()
    for i in sorted(range(len(names)), key=lambda i: plain[i] != f"FLAG_{names[i]}"):
        given[plain[i]] += 1
        if given[plain[i]] > 1:
            while (numbered := f"{plain[i]}_{given[plain[i]]}") in taken:
                given[plain[i]] += 1
            variables[i] = numbered
            taken.add(numbered)
            notice(f"{plain[i]} is taken, so the input {excerpt(names[i])} is ${numbered}.")
    return variables


def run_table(
    command: Command,
    queries: PathLike,
    out: PathLike,
    *,
    jobs: int,
    seed: int,
    retry_missing: bool,
    restart: bool,
    progress: Report | None,
) -> CommandLabelled:
    require_range("--jobs", jobs, 1, 1024)
    if Path(out).is_dir():
        raise InputError(f"cannot write {out}: it is a folder. Choose another path.")
    table = read_table(queries, labelled=False)
    if table.additions:
        verified(table)  # one of them may be an input that was moved, and would go unset
    # The rows are held, because the file may change in the hours that the runs can take.
    sheet = Sheet(queries)
    blocks = list(sheet.blocks())
    keys = _keys(command, table)
    gaps = set() if table.missing is None else set(np.nonzero(table.missing)[0].tolist())
    # A shuffled order keeps drift over time from looking like structure.
    order = [i for i in seeded(seed, "run order").permutation(len(keys)).tolist() if i not in gaps]
    log_path = Path(f"{out}.runs.jsonl")
    with open_log(log_path, restart) as (log, logged):
        runs = _reusable(command, keys, logged, retry_missing)
        if logged and not logged.keys() & set(keys):
            notice(f"{log_path} is from another command or table, so none of it is reused.")
        if reused := len(runs):
            notice(
                f"{reused:,} of {len(keys):,} rows are done, by {log_path}. --restart redoes them."
            )
        pending = [i for i in order if keys[i] not in runs]
        _run(command, table, keys, pending, runs, log, jobs, progress)
        labels = np.array([command.label(runs.get(key)) for key in keys], dtype=np.uint8)
        ends = np.cumsum([len(block.lines) for block in blocks])
        parts = zip(blocks, np.split(labels[:, None], ends[:-1]), strict=True)
        written = write_labelled(sheet, parts, out)
    _explain(labels, [runs.get(key) for key in keys], table)
    return CommandLabelled(**asdict(written), ran=len(pending), reused=reused, log=str(log_path))


def _keys(command: Command, table: Dataset) -> list[str]:
    """What identifies each run: the command, the row's bits, and which repeat of them it is."""
    by_name = sorted(range(len(table.names)), key=lambda i: table.names[i])
    job = hashlib.blake2b(json.dumps([command.line, sorted(table.names)]).encode(), digest_size=10)
    x = table.x if table.missing is None else table.x + ABSENT * table.missing.view(np.uint8)
    keys, repeats = [], Counter[str]()
    for row in x:
        digest = job.copy()
        digest.update(row[by_name].tobytes())
        repeats[name := digest.hexdigest()] += 1
        keys.append(f"{name}.{repeats[name]}")
    return keys


def _reusable(
    command: Command, keys: list[str], logged: dict[str, Run], retry_missing: bool
) -> dict[str, Run]:
    runs = {key: logged[key] for key in keys if key in logged}
    labelled = {key: run for key, run in runs.items() if command.label(run) != ABSENT}
    # Where nothing got a label, the user has probably mended the command since.
    return labelled if retry_missing or not labelled else runs


def _run(
    command: Command,
    table: Dataset,
    keys: list[str],
    pending: list[int],
    runs: dict[str, Run],
    log: int,
    jobs: int,
    progress: Report | None,
) -> None:
    """Run the `pending` rows, and add them to `runs`."""
    variables = variable_names(table.names)
    if sum(len(variable) + 11 for variable in variables) > _ENVIRONMENT_BYTES:
        notice("There are too many inputs for the environment. Read them from $SHIFTLEARN_ROW.")
        variables = []
    environment, waiting, running = dict(os.environ), pending[::-1], {}
    counts, started, start = Counter[int](), bool(runs), time.monotonic()
    with open_pool(min(jobs, len(pending) or 1)) as pool:
        for done in range(1, len(pending) + 1):
            while waiting and len(running) < jobs:
                bits = table.x[i := waiting.pop()].tolist()
                row = json.dumps(dict(zip(table.names, bits, strict=True)))
                given = dict(zip(variables, map(str, bits), strict=False))
                given = environment | given | {"SHIFTLEARN_LINE": str(table.lines[i])}
                running[pool.submit(worker.run, command.line, given, row, command.timeout)] = i
            key = keys[running.pop(ended := next(as_completed(running)))]
            if error := ended.exception():
                raise ShiftlearnError(f"a worker could not run the command: {error}")
            status, seconds, output = ended.result()
            runs[key] = run = Run(status, output if status != 0 else "")
            entry = {"row": key, "seconds": seconds} | asdict(run)
            os.write(log, json.dumps(entry).encode() + b"\n")
            if seconds > 1:
                os.fsync(log)
            counts[command.label(run)] += 1
            started |= not command.could_not_start(run)
            if not started and done == min(_FIRST_RUNS, len(pending)):
                raise InputError(_why_not_started(run))
            if done == _FIRST_RUNS < len(pending) and done in (counts[1], counts[ABSENT]):
                example = f" Inputs are in variables such as ${variables[0]}." if variables else ""
                outcome = "failed" if counts[1] else "gave no label"
                notice(f"The first {done} runs all {outcome}.{example}{_last_words(run)}")
            if done == 3 * jobs:
                left = (time.monotonic() - start) * (len(pending) - done) / done
                if left > 60:
                    notice(f"The runs will take about {duration(left)}.")
            if progress:
                tally = f"{counts[0]:,} passed, {counts[1]:,} failed, {counts[ABSENT]:,} missing"
                progress(done, len(pending), tally)


def _explain(labels: Array, runs: list[Run | None], table: Dataset) -> None:
    """Say why labels are missing, and warn when they suggest a broken command."""
    causes: dict[str, list[int]] = {}
    for i in np.flatnonzero(labels == ABSENT).tolist():
        causes.setdefault(_cause(runs[i]), []).append(i)
    for cause, rows in sorted(causes.items(), key=lambda item: -len(item[1]))[:5]:
        notice(
            f"No label for {len(rows):,} of {len(runs):,} rows: {cause}, as on line "
            f"{table.lines[rows[0]]}.{_last_words(runs[rows[0]])}"
        )
    if len(runs) > 1 and (labels == 1).all():
        notice(f"Every run failed. Check that the command can pass.{_last_words(runs[0])}")
    if len(runs) > 1 and not labels.any():
        example = variable_names(table.names)[0]
        notice(f"No run failed. Check that the command reads the inputs, such as ${example}.")


def _why_not_started(run: Run) -> str:
    if run.status != _WRONG_USAGE:
        return f"--command could not be run: {run.output or _cause(run)}"
    return (
        f"--command exited with {run.status} on its first rows, which often means that it is "
        f"mistyped. If that status is a failure, add it to --fail-codes.{_last_words(run)}"
    )


def _cause(run: Run | None) -> str:
    if run is None:
        return "an input is missing"
    if run.status is None:
        return "the command timed out"
    if run.status < 0:
        return f"signal {-run.status} killed the command"
    return f"the command exited with {run.status}"


def _last_words(run: Run | None) -> str:
    return f" Its last output: {run.output.splitlines()[-1][-200:]}" if run and run.output else ""
