"""What a worker of the pool does: run one command, and kill everything that it started.

A worker has a session of its own, so that it outlives the runner to clean up. It watches a pipe,
the lifeline, which closes however the runner stops.
"""

import ctypes
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_TAIL_BYTES = 1000
_GRACE_SECONDS = 0.5

_busy = threading.Lock()
_lifeline: Connection
_wakeups: int  # readable when a child has ended


def start(lifeline: Connection, runner: int) -> None:
    global _lifeline, _wakeups
    os.setsid()
    if sys.platform == "linux":
        # Orphans become our children, so even one that detaches itself can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit("it was killed"))
    _lifeline, (_wakeups, notifier) = lifeline, os.pipe()
    os.set_blocking(notifier, False)
    signal.set_wakeup_fd(notifier, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    threading.Thread(target=_exit_after, args=(runner,), daemon=True).start()


def _exit_after(runner: int) -> None:
    _lifeline.poll(None)
    while os.getppid() == runner:
        time.sleep(0.05)
    with _busy:
        os._exit(0)


def run(
    line: str, environment: dict[str, str], row: str, timeout: float | None
) -> tuple[int | None, float, str]:
    """The status, the seconds and the last output. None is a timeout, and below 0 a signal."""
    with _busy, tempfile.TemporaryDirectory(prefix="shiftlearn-") as folder:
        (file := Path(folder, "row.json")).write_text(row)
        start = time.monotonic()
        with subprocess.Popen(
            line,
            shell=True,
            env=environment | {"SHIFTLEARN_ROW": str(file)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as process:
            try:
                output = _watch(process, start + (timeout or float("inf")))
                seconds = round(time.monotonic() - start, 3)
                return process.poll(), seconds, output.decode(errors="replace").strip()
            finally:
                _kill_descendants(process)


def _watch(process: subprocess.Popen[bytes], deadline: float) -> bytes:
    """Wait for the command to end or run out of time, and return the end of its output."""
    assert process.stdout is not None
    pipe, tail = process.stdout.fileno(), b""
    os.set_blocking(pipe, False)
    with selectors.DefaultSelector() as selector:
        for descriptor in (_lifeline.fileno(), pipe, _wakeups):
            selector.register(descriptor, selectors.EVENT_READ)
        while process.poll() is None and (left := deadline - time.monotonic()) > 0:
            for key, _ in selector.select(min(left, 60)):
                if key.fd == _lifeline.fileno():
                    sys.exit("the runner has stopped")
                elif not (chunk := os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fd)
                elif key.fd == pipe:
                    tail = (tail + chunk)[-_TAIL_BYTES:]
    with suppress(BlockingIOError):
        tail += os.read(pipe, 1 << 16)
    return tail[-_TAIL_BYTES:]


def _kill_descendants(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        _signal_group(process, signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and _any_child_runs():
            time.sleep(0.005)
    _signal_group(process, signal.SIGKILL)
    process.wait()
    deadline = time.monotonic() + 5  # a child that belongs to another user cannot be killed
    while _any_child_runs() and time.monotonic() < deadline:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        time.sleep(0.001)


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)


def _any_child_runs() -> bool:
    """Also reaps the children that have ended."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
