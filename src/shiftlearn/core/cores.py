"""What parallel jobs share: how many to run, and threads to run them in."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import TypeVar

from threadpoolctl import threadpool_limits

from shiftlearn.core.limits import require_range

T = TypeVar("T")


def job_count(jobs: int | None) -> int:
    if jobs is None:
        import loky  # it knows of affinity masks and containers' quotas

        return int(loky.cpu_count())
    require_range("jobs", jobs, 1)
    return jobs


def in_threads(
    tasks: Sequence[Callable[[threading.Event], T]],
    threads: int,
    on_result: Callable[[T], None],
    tick: Callable[[], None],
) -> None:
    """Run tasks that release the GIL. Each should return soon after its event is set.

    `on_result` and `tick` are called in this thread, where Ctrl-C arrives.
    """
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, "shiftlearn", threadpool_limits, (1,))
    with threadpool_limits(1):
        try:
            pending = {pool.submit(task, stop) for task in tasks}
            while pending:
                done, pending = wait(pending, timeout=0.2, return_when=FIRST_COMPLETED)
                for future in done:
                    on_result(future.result())
                tick()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
