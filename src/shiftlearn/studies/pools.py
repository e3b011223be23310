"""Where a sweep's work runs: local processes, or a Dask cluster."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import Future
from typing import Any, Protocol

import psutil

from shiftlearn.core.errors import InputError, ShiftlearnError, missing_extra
from shiftlearn.io.files import read_bytes
from shiftlearn.studies.identity import Job
from shiftlearn.studies.worker import Outcome, work

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Slice = Future[list[Outcome]]


class Pool(Protocol):
    def slots(self) -> int:
        """How many slices to keep in flight."""

    def submit(self, jobs: list[Job], checkpoints: list[bytes | None], seconds: float) -> Slice: ...

    def close(self) -> None: ...


class LocalPool:
    """Each slot is a process of its own, so that a run that crashes takes no other with it."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._latest: dict[Any, Slice] = {}

    def slots(self) -> int:
        return self._jobs

    def submit(self, jobs: list[Job], checkpoints: list[bytes | None], seconds: float) -> Slice:
        from joblib.externals.loky import ProcessPoolExecutor

        executor = next((e for e, future in self._latest.items() if future.done()), None)
        if executor is not None and self._latest.pop(executor).exception():
            executor.shutdown(kill_workers=True)
            executor = None
        executor = executor or ProcessPoolExecutor(
            1, env=_ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
        )
        future: Slice = executor.submit(work, jobs, checkpoints, seconds, {})
        self._latest[executor] = future
        return future

    def close(self) -> None:
        for executor in self._latest:
            executor.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C and stdout to the parent, and end with it, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    process = psutil.Process()

    def watch() -> None:
        while process.ppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if process.ppid() == parent or not psutil.pid_exists(parent):
        threading.Thread(target=watch, daemon=True).start()


class DaskPool:
    """Files and checkpoints travel with each task, so workers need no shared disk."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("--scheduler", "dask") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except ValueError as error:
            raise InputError(f"'{address}' is no scheduler's address: {error}") from None
        except OSError:
            raise ShiftlearnError(
                f"no Dask scheduler answers at {address}. Start one with: dask scheduler"
            ) from None
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted = 0, -float("inf")

    def slots(self) -> int:
        if time.monotonic() - self._counted > 1:
            self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        # A queue of its own lets an adaptive cluster see that there is work for more workers.
        return 2 * max(self._threads, 1)

    def submit(self, jobs: list[Job], checkpoints: list[bytes | None], seconds: float) -> Slice:
        shipped = {file.digest: read_bytes(file.path) for file in jobs[0].files.values()}
        future: Slice = self._executor.submit(work, jobs, checkpoints, seconds, shipped)
        return future

    def close(self) -> None:
        self._client.close()
