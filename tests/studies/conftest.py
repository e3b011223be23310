import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

import shiftlearn as sl


@pytest.fixture(scope="session")
def outcomes():
    """All that a folder holds but for times."""

    def of(folder):
        rows = sl.load_results(folder)
        same = [{k: v for k, v in r.items() if k not in ("seconds", "provenance")} for r in rows]
        return same, sl.load_results(folder, curves=True)

    return of


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


class Cluster:
    """A Dask scheduler and workers on loopback, each a process in a folder of its own."""

    def __init__(self, folder):
        self._folder, self._processes = folder, []
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{port}"
        # The scheduler does without shiftlearn.
        (blocked := folder / "blocked").mkdir()
        (blocked / "shiftlearn.py").write_text("raise ImportError('not installed')")
        self.scheduler = self._start(f"scheduler --port {port}", first_on_path=blocked)
        self.wait_for(0)

    def worker(self, flags="--nthreads 1 --no-nanny", first_on_path=None):
        return self._start(f"worker {self.address} {flags}", first_on_path)

    def wait_for(self, workers):
        import distributed

        with distributed.Client(self.address, timeout=300, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=300)

    def stop(self):
        for process in self._processes:
            if process.poll() is None:
                for each in [parent := psutil.Process(process.pid), *parent.children(True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()
            process.wait()

    def _start(self, arguments, first_on_path):
        local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments.split(), *local.split()]
        path = os.pathsep.join(map(str, filter(None, [first_on_path, os.getenv("PYTHONPATH")])))
        environment = os.environ | {
            "PYTHONPATH": path,
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",  # so one death blames every task
            "DASK_TEMPORARY_DIRECTORY": str(self._folder),
        }
        self._processes.append(subprocess.Popen(command, cwd=self._folder, env=environment))
        return self._processes[-1]


@pytest.fixture
def cluster(tmp_path_factory):
    pytest.importorskip("distributed")
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    started.stop()
