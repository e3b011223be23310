"""shiftlearn beside its peers at equal labels, at noise 0.05.

    python benchmarks/black_box.py families|real|specialised [--seeds 5] [--learners A B ...]

`real` reads circuits from the folder that SHIFTLEARN_CORPUS names. Peers' runs are kept in
--cache, so that they are computed once and an interrupted benchmark resumes.
"""

import argparse
import json
import os
import signal
import time
import tomllib
from importlib.resources import files
from pathlib import Path

import numpy as np
from black_box_peers import NOISE, PEERS
from threadpoolctl import threadpool_limits

from shiftlearn.core.bits import seeded
from shiftlearn.io.targets import resolve_target
from shiftlearn.oracles.base import Teacher

TEST_ROWS = 20_000
FAMILIES = [
    ("parity:d=50,k=25", 4096, "auto"),
    ("junta:d=100,k=8", 4096, "auto"),
    ("fk:d=50,k=9", 4096, "auto"),
    ("tree:d=100,depth=6", 4096, "auto"),
    ("dnf:d=50,terms=8,width=5", 4096, "auto"),
    ("parity-majority:d=100,terms=5,density=0.5", 16384, "auto"),
]
SPECIALISED = [("parity:d=50,k=25", 400, "parity"), ("fk:d=50,k=9", 1000, "fourier")]
TABLE_ONE = tomllib.loads((files("shiftlearn.studies") / "figures/table1.toml").read_text())
REAL = [(target, 16384, "auto") for target in TABLE_ONE["circuits"]["targets"]]
SUITES = {"families": FAMILIES, "specialised": SPECIALISED, "real": REAL}


def target_of(spec, seed):
    """A circuit's output, or a new member of a family for each seed."""
    if ":index=" in spec:
        return resolve_target(f"{os.environ['SHIFTLEARN_CORPUS']}/circuits/{spec}").function
    return resolve_target(f"{spec},seed={seed}").function


def clean_error(predict, target, seed):
    x = seeded(seed, "benchmark").integers(2, size=(TEST_ROWS, target.d), dtype=np.uint8)
    return float(np.mean(predict(x) != target(x)))


def run_ours(spec, budget, method, seed):
    from shiftlearn.theory.learning import learn

    target = target_of(spec, seed)
    start = time.process_time()
    result = learn(target, method=method, budget=budget, noise=NOISE, seed=seed)
    seconds = time.process_time() - start
    error = clean_error(result.rule, target, seed)
    return {"error": error, "seconds": seconds, "interval": result.learned.interval}


def run_peer(peer, spec, budget, seed, limit):
    """The error is None where the peer ran past `limit` seconds of CPU time."""

    def give_up(*_):
        raise TimeoutError

    target = target_of(spec, seed)
    teacher = Teacher(target, NOISE, seed)
    signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start = time.process_time()
    try:
        predict = PEERS[peer](teacher.label, target.d, budget, seed)
    except TimeoutError:
        return {"error": None, "seconds": limit}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - start
    assert teacher.bill.labels <= budget
    return {"error": clean_error(predict, target, seed), "seconds": seconds}


def run_cached(cache, peer, spec, budget, seed, limit):
    path = cache / f"{peer}-{spec.replace(':', '-')}-{budget}-{seed}.json"
    if not path.exists():
        path.write_text(json.dumps(run_peer(peer, spec, budget, seed, limit)))
    return json.loads(path.read_text())


def mean_error(runs):
    errors = [run["error"] for run in runs if run["error"] is not None]
    return np.mean(errors) if errors else np.nan


def cell(runs):
    """The mean error in percent, and the number of runs that made no test error."""
    late = sum(run["error"] is None for run in runs)
    exact = sum(run["error"] == 0 for run in runs)
    return f"{100 * mean_error(runs):.1f} ({exact})" + (f", {late} timed out" if late else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument(
        "--learners", nargs="+", default=["shiftlearn", "LightGBM", "q-SFT", "ProxySPEX"]
    )
    parser.add_argument("--only", default="", help="keep the targets whose spec holds this text")
    parser.add_argument("--limit", type=float, default=30, help="a peer's CPU seconds a run")
    parser.add_argument("--cache", type=Path, default=Path("out/peers"))
    args = parser.parse_args()
    args.cache.mkdir(parents=True, exist_ok=True)
    every = {learner: [] for learner in args.learners}
    print(f"Mean clean error in percent (runs of {args.seeds} with no test error)")
    print("| target | labels |", " | ".join(every), "|")
    for spec, budget, method in (row for row in SUITES[args.suite] if args.only in row[0]):
        cells = []
        for learner, kept in every.items():
            runs = [
                run_ours(spec, budget, method, seed)
                if learner == "shiftlearn"
                else run_cached(args.cache, learner, spec, budget, seed, args.limit)
                for seed in range(args.seeds)
            ]
            kept += runs
            cells.append(cell(runs))
        print(f"| `{spec}` | {budget:,} |", " | ".join(cells), "|", flush=True)
    print("| all | |", " | ".join(map(cell, every.values())), "|")
    seconds = (np.median([run["seconds"] for run in runs]) for runs in every.values())
    print("| median CPU seconds | |", " | ".join(f"{s:.1f}" for s in seconds), "|")
    if ours := every.get("shiftlearn"):
        covered = sum(run["interval"][0] <= run["error"] <= run["interval"][1] for run in ours)
        bounds = [run["interval"][1] for run in ours if run["error"] == 0]
        print(f"The interval held the measured error in {covered} runs of {len(ours)}.")
        print(f"Median upper bound of {len(bounds)} exact rules: {np.median(bounds or np.nan):.2%}")
        print(f"Slowest run: {max(run['seconds'] for run in ours):.1f} CPU seconds")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
