"""Labelling a table by running a user's command once for each row."""

import hashlib
import json
import time
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from shiftlearn.blackbox.design.bookkeeping import verified
from shiftlearn.blackbox.run import doubts
from shiftlearn.blackbox.run.backups import keeping_labels
from shiftlearn.blackbox.run.command import Command, last_words
from shiftlearn.blackbox.run.invocation import Invocation
from shiftlearn.blackbox.run.log import RunLog, open_log
from shiftlearn.blackbox.run.pace import Pace
from shiftlearn.blackbox.run.pool import Pool, open_pool
from shiftlearn.blackbox.run.processes import FIRST_RUNS, MOST_JOBS
from shiftlearn.blackbox.run.runs import Run, Task
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import seeded
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.durations import duration
from shiftlearn.core.errors import InputError, ShiftlearnError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.progress import Report
from shiftlearn.core.tables.vocabulary import ABSENT
from shiftlearn.io.tables.labelling import Labelled, write_labelled
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.sheet import Sheet
from shiftlearn.io.tables.writer import refuse_workbook

_LONG_SECONDS = 60  # work that takes longer is announced
_RUNS_BEFORE_CLASH_CHECK = 200  # a longer table is checked early, before days are spent on it
_CAUSES_SHOWN = 5


@dataclass(frozen=True, repr=False)
class CommandLabelled(Labelled):
    """`ran` rows were run now, and `reused` came from the `log`."""

    ran: int
    reused: int
    log: str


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
    encoding: str | None = None,
    sheet_name: str | int | None = None,
) -> CommandLabelled:
    require_range("--jobs", jobs, 1, MOST_JOBS)
    if Path(out).is_dir():
        raise InputError(f"cannot write {out}: it is a folder. Choose another path.")
    refuse_workbook(out)
    table = read_table(queries, labelled=False, encoding=encoding, sheet=sheet_name)
    if table.additions:
        verified(table)  # one of them may be an input that was moved, and would go unset
    # The rows are held, because the file may change in the hours that the runs can take.
    sheet = Sheet(queries, encoding, sheet_name)
    blocks = list(sheet.blocks())
    cells = {
        column.name: [cell.strip() for block in blocks for cell in block.cells(column.position)]
        for column in sheet.columns
        if column.name in {*table.categories, *table.space.options}
    }
    with open_log(Path(f"{out}.runs.jsonl"), restart) as log:
        work = _Work(command, table, cells, log, progress)
        reused = work.resume(seed, retry_missing, alone=jobs == 1)
        ran = work.run(jobs)
        labels = np.array([ABSENT if y is None else y for y in work.labels()], dtype=np.uint8)
        ends = np.cumsum([len(block.lines) for block in blocks])
        parts = zip(blocks, np.split(labels[:, None], ends[:-1]), strict=True)
        with keeping_labels(out):
            written = write_labelled(sheet, parts, out)
    work.comment()
    return CommandLabelled(**asdict(written), ran=ran, reused=reused, log=str(log.path))


class _Work:
    """The runs of one table. Rows are known by their positions in it."""

    def __init__(
        self,
        command: Command,
        table: Dataset,
        cells: Mapping[str, Sequence[str]],
        log: RunLog,
        progress: Report | None,
    ) -> None:
        self._command, self._table, self._cells, self._log = command, table, cells, log
        self._invocation, self._progress = Invocation(command, table.space, list(cells)), progress
        self._job, self._keys = _keys(command, table)
        self._rows = {key: row for row, key in enumerate(self._keys)}
        self._runs: dict[int, Run] = {}
        self._order: list[int] = []
        self._spells = (doubts.DrySpell(0), doubts.DrySpell(1))
        self._unseen = deque[int]()  # started, and not yet given to the spells
        self._tally = Counter[float | None]()  # of the runs made now

    def labels(self) -> list[float | None]:
        return [self._label(row) for row in range(len(self._keys))]

    def resume(self, seed: int, retry_missing: bool, alone: bool) -> int:
        """Take what the log holds, and return how many rows that is."""
        command, log, missing = self._command, self._log, self._table.missing
        # A shuffled order keeps drift over time from looking like structure.
        order = seeded(seed, "run order").permutation(len(self._keys))
        self._order = (order if missing is None else order[~missing[order].any(axis=1)]).tolist()
        runs = {self._rows[key]: run for key, run in log.runs.items() if key in self._rows}
        if log.runs and not runs:
            notice(f"{log.path} is from another command or table, so none of it is reused.")
        doubtful = alone and log.interferes.get(self._job)
        runs = {i: r for i, r in runs.items() if command.can_judge(r)}
        runs = {i: r for i, r in runs.items() if not (doubtful and r.parallel)}
        labelled = {row: run for row, run in runs.items() if command.value(run) is not None}
        # Where nothing got a label, the user has probably mended the command since.
        self._runs = labelled if retry_missing or not labelled else runs
        for spell in self._spells:
            for row in self._runs:
                spell.add(row, self._label(row))
            spell.end()
        if self._runs:
            notice(
                f"{len(self._runs):,} of {len(self._keys):,} rows are done, by {log.path}. "
                "--restart redoes them."
            )
        return len(self._runs)

    def run(self, jobs: int) -> int:
        """Run the rows that are left, and return how many there were."""
        waiting = [row for row in reversed(self._order) if row not in self._runs]
        total, pace = len(waiting), Pace(jobs)
        if not total and not self._needs_clash_check():
            return 0
        with open_pool(min(jobs, total or 1), self._log) as pool:
            while waiting or pool.running:
                # A check waits for the pool to drain, since its repeats must run alone.
                due = any(spell.is_suspicious(doubts.SUSPICIOUS) for spell in self._spells)
                due |= self._tally.total() >= _RUNS_BEFORE_CLASH_CHECK and self._unchecked(pool)
                if due and not pool.running:
                    self._check(pool, doubts.SUSPICIOUS)
                    due = False
                while waiting and pool.running < jobs and not due:
                    pool.start(self._keys[row := waiting.pop()], self._task(row))
                    self._unseen.append(row)
                self._take(*pool.wait(), total)
                # A repeat runs alone, so it takes as long as a round of runs.
                repeats = doubts.REPEATS * jobs * self._unchecked(pool)
                left = pace.seconds_left(time.monotonic(), total - self._tally.total() + repeats)
                if left and waiting and left > _LONG_SECONDS:
                    notice(f"The runs will take about {duration(left)}.")
            self._check(pool, doubts.SUSPICIOUS_AT_THE_END)
        return total

    def _take(self, key: str, run: Run, total: int) -> None:
        self._runs[self._rows[key]] = run
        tally = self._tally
        tally[self._command.value(run)] += 1
        # In the order of starting, or a slow run from before a breakdown would end its spell.
        while self._unseen and self._unseen[0] in self._runs:
            row = self._unseen.popleft()
            for spell in self._spells:
                spell.add(row, self._label(row))
        done = tally.total()
        if done == min(FIRST_RUNS, total) == len(self._runs) and all(
            map(self._command.could_not_start, self._runs.values())
        ):
            raise InputError(self._command.why_not_started(run))
        if done == FIRST_RUNS < total and done in (tally[1], tally[None]):
            notice(
                f"The first {done} runs all {'failed' if tally[1] else 'gave no label'}. Inputs "
                f"are in variables such as ${self._example()}.{last_words(run)}"
            )
        self._report(total, f"{tally[0]:,} passed, {tally[1]:,} failed, {tally[None]:,} missing")

    def _check(self, pool: Pool, level: float) -> None:
        def repeat(row: int) -> float | None:
            pool.start(f"check.{self._keys[row]}", self._task(row))
            return self._command.value(pool.wait()[1])

        for spell in self._spells:
            if spell.is_suspicious(level) and spell.is_breakdown(repeat):
                # The runs that were under way when it broke are doubtful too.
                first = self._order.index(spell.rows[0])
                doubtful = {*spell.rows, *self._order[max(0, first - pool.jobs + 1) : first]}
                self._log.forget(self._keys[row] for row in doubtful)
                raise ShiftlearnError(
                    f"the command has stopped working: {self._describe(spell)} The "
                    f"{len(doubtful):,} doubtful runs are dropped and the other "
                    f"{len(self._runs) - len(doubtful):,} are kept. Mend the cause and repeat "
                    "the command to resume, or give --restart if the program was meant to change."
                )
        if self._needs_clash_check():
            crowded = ((row, self._label(row)) for row in self._order if self._is_crowded(row))
            self._log.add_interference(self._job, doubts.runs_clash(crowded, repeat))
            self._warn_of_clash()

    def _unchecked(self, pool: Pool) -> bool:
        return pool.jobs > 1 and self._job not in self._log.interferes

    def _needs_clash_check(self) -> bool:
        crowded = sum(run.parallel for run in self._runs.values())
        return self._job not in self._log.interferes and crowded >= doubts.FEWEST_RUNS

    def _warn_of_clash(self) -> None:
        if self._log.interferes.get(self._job) and any(map(self._is_crowded, self._runs)):
            notice(
                "Runs disturb each other, so some labels are wrong: rows that were repeated alone "
                "got other labels, and the repeats agree. They may share a file or a port. Repeat "
                "the command with --jobs 1 to redo the doubtful runs. Or keep each run's files in "
                "$TMPDIR, which is its own, and give --restart."
            )

    def _describe(self, spell: doubts.DrySpell) -> str:
        verb, run = ("passed", "failed")[spell.label], self._runs[spell.rows[-1]]
        return (
            f"none of the last {len(spell.rows):,} runs {verb}, and neither did repeats of rows "
            f"that {verb} before, such as line {self._table.lines[spell.examples[-1]]}. Last, "
            f"{self._command.note(run)}{'.' * bool(run.output)}"
        )

    def comment(self) -> None:
        """Say why labels are missing, and warn when they suggest a broken command."""
        labels, causes = self.labels(), dict[str, list[int]]()
        for row in (row for row, label in enumerate(labels) if label is None):
            run = self._runs.get(row)
            cause = self._command.describe(run) if run else "an input is missing"
            causes.setdefault(cause, []).append(row)
        for cause, rows in sorted(causes.items(), key=lambda item: -len(item[1]))[:_CAUSES_SHOWN]:
            notice(
                f"No label for {len(rows):,} of {len(labels):,} rows: {cause}, as on line "
                f"{self._table.lines[rows[0]]}.{last_words(self._runs.get(rows[0]))}"
            )
        if len(labels) > 1 and set(labels) == {1}:
            notice(f"Every run failed. Check that the command can pass.{last_words(self._runs[0])}")
        if len(labels) > 1 and set(labels) == {0}:
            example = self._example()
            notice(f"No run failed. Check that the command reads the inputs, such as ${example}.")
        for spell in self._spells:
            if spell.examples and spell.chance < doubts.SUSPICIOUS:
                notice(f"The command may have stopped working: {self._describe(spell)}")
        self._warn_of_clash()

    def _task(self, row: int) -> Task:
        cells = {name: column[row] for name, column in self._cells.items()}
        return self._invocation.task(self._table.x[row], int(self._table.lines[row]), cells)

    def _label(self, row: int) -> float | None:
        return self._command.value(self._runs[row]) if row in self._runs else None

    def _is_crowded(self, row: int) -> bool:
        return row in self._runs and self._runs[row].parallel

    def _example(self) -> str:
        return next(iter(self._invocation.variables.values()), "SHIFTLEARN_ROW")

    def _report(self, total: int, status: str) -> None:
        if self._progress:
            self._progress(self._tally.total(), total, status)


def _keys(command: Command, table: Dataset) -> tuple[str, list[str]]:
    """What identifies the job, and each run: the job, the row's bits, and which repeat it is."""
    by_name = sorted(range(len(table.names)), key=lambda i: table.names[i])
    job = hashlib.blake2b(json.dumps([command.words, sorted(table.names)]).encode(), digest_size=10)
    x = table.x if table.missing is None else table.x + ABSENT * table.missing.view(np.uint8)
    keys, repeats = [], Counter[str]()
    for row in x:
        digest = job.copy()
        digest.update(row[by_name].tobytes())
        repeats[name := digest.hexdigest()] += 1
        keys.append(f"{name}.{repeats[name]}")
    return job.hexdigest(), keys
