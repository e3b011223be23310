"""A process that runs a command for one row after another, and outlives its parent to clean up.

The runner starts this file as a script, in a session of its own. The first line on stdin is the
job and each later one is a row. When stdin closes, as it does however the runner dies, the
running command and everything that it started are killed. Results are appended to the log here,
so that none is lost on its way to the runner.
"""

import ctypes
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_TAIL_BYTES = 1000
_GRACE_SECONDS = 0.5


def main() -> None:
    if sys.platform == "linux":
        # Orphans become our children, so even one that detaches itself can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(1))
    wakeups, notifier = os.pipe()
    os.set_blocking(notifier, False)
    signal.set_wakeup_fd(notifier, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    if not (first := sys.stdin.readline()).endswith("\n"):
        return
    job = json.loads(first)
    with tempfile.TemporaryDirectory(prefix="shiftlearn-") as folder:
        while (request := sys.stdin.readline()).endswith("\n"):
            try:
                result = _run(job, json.loads(request), Path(folder, "row.json"), wakeups)
            except OSError as error:
                result = {"error": str(error)}
            with suppress(BrokenPipeError):
                os.write(sys.stdout.fileno(), json.dumps(result).encode() + b"\n")


def _run(job: dict[str, Any], row: dict[str, Any], file: Path, wakeups: int) -> dict[str, Any]:
    file.write_text(json.dumps(dict(zip(job["names"], row["bits"], strict=True))))
    environment = os.environ | dict(zip(job["variables"], map(str, row["bits"]), strict=False))
    environment |= {"SHIFTLEARN_ROW": str(file), "SHIFTLEARN_LINE": str(row["line"])}
    start = time.monotonic()
    with subprocess.Popen(
        job["command"],
        shell=True,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,
    ) as process:
        try:
            output = _watch(process, start + (job["timeout"] or float("inf")), wakeups)
            seconds = time.monotonic() - start
            # A status of None is a timeout, and a negative one is a signal.
            result = {"row": row["key"], "status": process.poll(), "seconds": round(seconds, 3)}
            if result["status"] != 0:
                result["output"] = output.decode(errors="replace").strip()
            os.write(job["log"], json.dumps(result).encode() + b"\n")
            if seconds > 1:
                os.fsync(job["log"])
            return result
        finally:
            _kill_descendants(process)


def _watch(process: subprocess.Popen[bytes], deadline: float, wakeups: int) -> bytes:
    """Wait for the command to end or run out of time, and return the end of its output."""
    assert process.stdout is not None
    pipe, tail = process.stdout.fileno(), b""
    os.set_blocking(pipe, False)
    with selectors.DefaultSelector() as selector:
        for descriptor in (sys.stdin.fileno(), pipe, wakeups):
            selector.register(descriptor, selectors.EVENT_READ)
        while process.poll() is None and (left := deadline - time.monotonic()) > 0:
            for key, _ in selector.select(min(left, 60)):
                if key.fd == sys.stdin.fileno():
                    if process.poll() is None:
                        sys.exit(0)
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


if __name__ == "__main__":
    main()
