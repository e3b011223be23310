"""A sweep on two cores against one, and reopening a store of 10,000 runs.

python benchmarks/sweep_scaling.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from shiftlearn.io.store import Store, Stored
from shiftlearn.studies.study import read_study

GRID = '[grid]\ntarget = "parity:d=50,k=25"\nshift = "uniform"\nseeds = {}\nsteps = {}\n'


def timed_sweep(study, out, jobs):
    command = [
        sys.executable,
        "-m",
        "shiftlearn",
        "sweep",
        study,
        "--out",
        out,
        "--jobs",
        str(jobs),
    ]
    start = time.perf_counter()
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, printed.splitlines()[-1].partition(".")[0]


def scaling(folder):
    (study := folder / "scaling.toml").write_text(GRID.format(8, 100_000))
    one, two = (timed_sweep(study, folder / f"jobs{jobs}", jobs)[0] for jobs in (1, 2))
    print(f"8 runs: {one:.1f} s on one core, {two:.1f} s on two, {one / two:.2f}×")


def reopening(folder):
    """The store is filled with copies of one real result, stretched to a full run's curve."""
    (study := folder / "large.toml").write_text(GRID.format(10_000, 1_000_000))
    sample = next(iter(Store(folder / "jobs1").results().values()))
    result = Stored.of(sample.record, {k: 10 * values for k, values in sample.curve().items()})
    store = Store(folder / "large")
    for job in read_study(study).jobs:
        store.save_result(job.id, result)
    seconds, outcome = timed_sweep(study, store.folder, 2)
    print(f"10,000 stored runs: {seconds:.1f} s. {outcome}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        scaling(Path(scratch))
        reopening(Path(scratch))
