"""Handing rows to worker processes, one at a time each."""

import json
import selectors
import subprocess
import sys
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from shiftlearn.core.errors import ShiftlearnError

_WORKER = Path(__file__).with_name("worker.py")


def run_rows(
    job: dict[str, Any], rows: Iterator[dict[str, Any]], jobs: int
) -> Generator[dict[str, Any], None, None]:
    """Each row's result as it finishes. Closing the generator stops every command."""
    workers: list[subprocess.Popen[bytes]] = []
    try:
        with selectors.DefaultSelector() as selector:
            for _, row in zip(range(jobs), rows, strict=False):
                workers.append(worker := _start(job["log"]))
                assert worker.stdout is not None
                selector.register(worker.stdout, selectors.EVENT_READ, worker)
                _send(worker, job)
                _send(worker, row)
            while selector.get_map():
                for key, _ in selector.select():
                    result = json.loads(key.data.stdout.readline() or '{"error": "it was killed"}')
                    if "error" in result:
                        raise _failure(result["error"])
                    yield result
                    if following := next(rows, None):
                        _send(key.data, following)
                    else:
                        selector.unregister(key.fileobj)
    except OSError as error:
        raise _failure(str(error)) from None
    finally:
        for pipe in (pipe for worker in workers for pipe in (worker.stdin, worker.stdout) if pipe):
            with suppress(OSError):
                pipe.close()
        for worker in workers:
            worker.wait()


def _start(log: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", _WORKER],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=[log],
        start_new_session=True,
    )


def _send(worker: subprocess.Popen[bytes], message: dict[str, Any]) -> None:
    assert worker.stdin is not None
    worker.stdin.write(json.dumps(message).encode() + b"\n")
    worker.stdin.flush()


def _failure(cause: str) -> ShiftlearnError:
    return ShiftlearnError(
        f"a worker could not run the command: {cause}. Finished labels are kept, so repeat the "
        "command to resume, with fewer --jobs if resources ran out."
    )
