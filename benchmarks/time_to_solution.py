"""Seconds of processor time to learn the 25-parity of 50 bits at noise 0.05, on one core.

The peers follow the paper's recipe, and are not run to the end: their time is that of their step,
times the steps that the same recipe took here. That leaves out their evaluations.

    python benchmarks/time_to_solution.py [SEEDS]
"""

import sys
import time
from statistics import median

from sgd_step import measure  # isort: skip

import shiftlearn as sl

TARGET = "parity:d=50,k=25"
RECIPES = {
    "the paper's recipe": {"shift": "low-weight"},
    "default, 256 units": {"shift": "default", "net": 256, "lr": 0.03},
    "paced, 256 units, AdamW": {"shift": "paced", "net": 256, "optimizer": "adamw", "lr": 0.002},
}


def steps_and_seconds(options, seed):
    sl.train(TARGET, steps=1, **options)  # loads the kernels
    start = time.process_time()
    run = sl.train(TARGET, noise=0.05, seed=seed, steps=3_000_000, **options).runs[0]
    if not run.converged:
        raise SystemExit(f"{options} did not converge with seed {seed}")
    return run.steps, time.process_time() - start


if __name__ == "__main__":
    seeds, rows = range(int(sys.argv[1]) if len(sys.argv) > 1 else 3), {}
    for name, options in RECIPES.items():
        runs = [steps_and_seconds(options, seed) for seed in seeds]
        rows[name] = tuple(map(median, zip(*runs, strict=True)))
    steps, (_, jax, torch) = rows["the paper's recipe"][0], measure(50, {})
    rows |= {"JAX": (steps, steps * jax / 1e6), "PyTorch": (steps, steps * torch / 1e6)}
    print(f"{'':26}{'steps':>10}{'seconds':>9}{'× PyTorch':>11}")
    for name, (steps, seconds) in rows.items():
        print(f"{name:26}{steps:10,.0f}{seconds:9.1f}{rows['PyTorch'][1] / seconds:11.1f}")
