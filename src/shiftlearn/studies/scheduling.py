"""Running the missing runs of a study.

Work goes out in slices of some seconds. A slice returns a result or a checkpoint, and only this
process writes to the store.
"""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from shiftlearn.core.cores import job_count
from shiftlearn.core.errors import notice
from shiftlearn.core.progress import Report
from shiftlearn.core.results import Result
from shiftlearn.io.store import Store
from shiftlearn.studies.identity import Job
from shiftlearn.studies.pools import DaskPool, LocalPool, Pool, Slice
from shiftlearn.studies.worker import Outcome
from shiftlearn.training.cohorts import cohorts
from shiftlearn.training.runs import TrainRun

SLICE_SECONDS = 15.0


@dataclass(repr=False)
class SweepResult(Result):
    """A row for each finished run, in the study's order, and one for each that failed."""

    shown = ("computed", "reused", "failed")

    runs: list[dict[str, Any]] = field(default_factory=list)
    computed: int = 0
    reused: int = 0
    failed: list[dict[str, Any]] = field(default_factory=list)


def run_sweep(
    jobs: Sequence[Job],
    store: Store,
    processes: int | None = None,
    scheduler: str | None = None,
    report: Report | None = None,
    slice_seconds: float = SLICE_SECONDS,
) -> SweepResult:
    count = job_count(processes)
    records = {job.id: found.record for job in jobs if (found := store.result(job.id))}
    result = SweepResult(reused=len(records))
    if missing := [job for job in jobs if job.id not in records]:
        with closing(DaskPool(scheduler) if scheduler else LocalPool(count)) as pool:
            _Scheduler(store, pool, slice_seconds, records, result).run(missing, report)
    # A reused run is shown under this study's names for its files and shifts.
    result.runs = [records[job.id] | job.run.settings() for job in jobs if job.id in records]
    return result


class _Scheduler:
    def __init__(
        self, store: Store, pool: Pool, seconds: float, records: dict[str, Any], result: SweepResult
    ) -> None:
        self._store, self._pool, self._seconds = store, pool, seconds
        self._records, self._result = records, result
        self._waiting: deque[list[Job]] = deque()
        self._running: dict[Slice, list[Job]] = {}
        self._fractions: dict[str, float] = {}
        self._damaged = set(store.ids()) - records.keys()
        self._noticed: set[str] = set()

    def run(self, missing: list[Job], report: Report | None) -> None:
        networks = [(job, job.run) for job in missing if isinstance(job.run, TrainRun)]
        self._waiting.extend([job] for job in missing if not isinstance(job.run, TrainRun))
        for cohort in cohorts([run for _, run in networks]):
            self._waiting.append([networks[position][0] for position in cohort])
        before = len(self._records)
        while self._waiting or self._running:
            while self._waiting and len(self._running) < self._pool.slots():
                self._start(self._waiting.popleft())
            for future in wait(self._running, timeout=1, return_when=FIRST_COMPLETED).done:
                self._collect(self._running.pop(future), future)
            if report:
                ended = len(self._records) - before + len(self._result.failed)
                status = f"{ended} of {len(missing)} runs"
                report(ended + sum(self._fractions.values()), len(missing), status)

    def _start(self, cohort: list[Job]) -> None:
        jobs = []
        for job in cohort:
            # Another sweep on this folder may have finished it since this one began.
            if job.id not in self._damaged and (found := self._store.result(job.id)):
                self._fractions.pop(job.id, None)
                self._records[job.id] = found.record
                self._result.reused += 1
            else:
                jobs.append(job)
        if jobs:
            checkpoints = [self._store.checkpoint(job.id) for job in jobs]
            self._running[self._pool.submit(jobs, checkpoints, self._seconds)] = jobs

    def _collect(self, jobs: list[Job], future: Slice) -> None:
        if future.cancelled() or future.exception():
            lost = Outcome(error="its worker died or was lost, perhaps for lack of memory")
            outcomes = [lost] * len(jobs)
        else:
            outcomes = future.result()
        for message in outcomes[0].notices:
            if (line := f"{jobs[0].run.target}: {message}") not in self._noticed:
                self._noticed.add(line)
                notice(line)
        unfinished = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            self._fractions.pop(job.id, None)
            if outcome.checkpoint is not None:
                self._store.save_checkpoint(job.id, outcome.checkpoint)
                self._fractions[job.id] = outcome.fraction_done
                unfinished.append(job)
            elif outcome.result is not None:
                self._store.save_result(job.id, outcome.result)
                self._records[job.id] = outcome.result.record
                self._result.computed += 1
            else:
                self._result.failed.append(job.run.settings() | {"error": outcome.error})
        if unfinished:
            self._waiting.appendleft(unfinished)
