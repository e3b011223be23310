"""Worker processes that run commands, and stop them when the pool closes or its owner dies."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from multiprocessing import Pipe

from shiftlearn.blackbox.run import worker

# Python must not import the user's random.py from the current folder, nor warn after a kill.
_WORKER_ENVIRONMENT = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}


@contextmanager
def open_pool(jobs: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky does not run the caller's script again in each worker.
    from loky import ProcessPoolExecutor

    lifeline, held = Pipe(duplex=False)
    before = {name: os.environ[name] for name in _WORKER_ENVIRONMENT if name in os.environ}
    os.environ.update(_WORKER_ENVIRONMENT)
    try:
        pool = ProcessPoolExecutor(jobs, initializer=worker.start, initargs=(lifeline, os.getpid()))
        pool.submit(int)  # the first task starts the workers
    finally:
        for name in _WORKER_ENVIRONMENT:
            os.environ.pop(name, None)
        os.environ.update(before)
    with pool, lifeline, held:
        yield pool
