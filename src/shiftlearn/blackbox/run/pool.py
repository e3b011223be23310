"""Worker processes that run tasks, and stop them when the pool closes or its owner dies."""

import os
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from multiprocessing import Pipe
from queue import SimpleQueue

from shiftlearn.blackbox.run import worker
from shiftlearn.blackbox.run.interrupts import uninterrupted
from shiftlearn.blackbox.run.log import RunLog
from shiftlearn.blackbox.run.runs import Run, Task
from shiftlearn.core.errors import ShiftlearnError

# Python must not import the user's random.py from the current folder, nor warn after a kill.
_WORKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}


class Pool:
    """Logs each run as it ends, even while the caller is busy."""

    def __init__(self, executor: Executor, jobs: int, log: RunLog) -> None:
        self._executor, self._log, self.jobs = executor, log, jobs
        self._ended = SimpleQueue[tuple[str, Run] | ShiftlearnError]()
        self._running: set[str] = set()
        self._crowded: set[str] = set()

    @property
    def running(self) -> int:
        return len(self._running)

    def start(self, key: str, task: Task, bits: str = "") -> None:
        self._running.add(key)
        if self.jobs > 1 and self.running > 1:
            self._crowded |= self._running
        try:
            future = self._executor.submit(worker.run, task)
        except BrokenExecutor as error:
            raise _failure(error) from None
        future.add_done_callback(partial(self._record, key, bits))

    def wait(self) -> tuple[str, Run]:
        """The next run to end, and its key."""
        if isinstance(ended := self._ended.get(), ShiftlearnError):
            raise ended
        self._running.remove(ended[0])
        self._crowded.discard(ended[0])
        return ended

    def _record(self, key: str, bits: str, future: Future[Run]) -> None:
        if error := future.exception():
            return self._ended.put(_failure(error))
        run = replace(future.result(), parallel=key in self._crowded, bits=bits)
        try:
            self._log.add(key, run)
        except ShiftlearnError as full:
            return self._ended.put(full)
        self._ended.put((key, run))


@contextmanager
def open_pool(jobs: int, log: RunLog) -> Iterator[Pool]:
    # Unlike the standard pool, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    lifeline, held = Pipe(duplex=False)
    before = {name: os.environ[name] for name in _WORKER_ENVIRONMENT if name in os.environ}
    os.environ.update(_WORKER_ENVIRONMENT)
    try:
        executor = ProcessPoolExecutor(
            jobs, initializer=worker.start, initargs=(lifeline, os.getpid())
        )
        executor.submit(int)  # the first task starts the workers
    except OSError as error:
        raise _failure(error) from None
    finally:
        for name in _WORKER_ENVIRONMENT:
            os.environ.pop(name, None)
        os.environ.update(before)
    try:
        yield Pool(executor, jobs, log)
    finally:
        with uninterrupted():  # a second Ctrl-C would leave the workers waiting for ever
            held.close()
            executor.shutdown()
            lifeline.close()


def _failure(error: BaseException) -> ShiftlearnError:
    cause = "it was killed" if isinstance(error, BrokenExecutor) else error
    return ShiftlearnError(
        f"a worker could not run the command: {cause}. Finished runs are kept, so repeat the "
        "command to resume, with fewer --jobs if resources ran out."
    )
