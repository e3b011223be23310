"""The time and memory of a fit on a number, and how often pure noise gives an effect.

python benchmarks/numeric_scale.py ROWS INPUTS     one fit, in a process of its own
python benchmarks/numeric_scale.py --noise 100     that many tables of noise
"""

import argparse
import resource
import time

import numpy as np

import shiftlearn as sl


def one_fit(n, d):
    """Twelve main effects, six pairs and a triple, multiplied together, with 5% noise."""
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(n + 2000, d), dtype=np.uint8)
    logs = x[:, :12] @ np.linspace(-0.4, 0.5, 12) + 0.3 * x[:, 3:6].prod(axis=1)
    logs += (x[:, 0:12:2] * x[:, 1:12:2]) @ np.linspace(0.4, -0.3, 6)
    y = 100 * np.exp(logs + 0.05 * rng.normal(size=len(x)))
    wall, cpu = time.perf_counter(), time.process_time()
    result = sl.fit(x[:n], y[:n])
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    low, high = result.rule.interval(x[n:])
    print(
        f"{n:,} rows of {d} inputs: {cpu:.1f} s of CPU, {wall:.1f} s of wall time, {peak:.2f} GiB"
    )
    print(
        f"{len(result.effects)} effects on {len(result.relevant)} inputs, of which 12 matter; "
        f"relative error {np.mean(np.abs(result.rule(x[n:]) / y[n:] - 1)):.2%} on new rows, "
        f"{result.relative_error:.2%} estimated and 3.99% at best; "
        f"intervals hold {np.mean((low <= y[n:]) & (y[n:] <= high)):.1%}"
    )


def false_alarms(tables):
    """Normal, log-normal and heavy-tailed labels, on three sizes of table."""
    alarms = 0
    for seed in range(tables):
        rng = np.random.default_rng(seed)
        n, d = [(30, 8), (60, 30), (100, 12)][seed % 3]
        y = [rng.normal(size=n), rng.lognormal(size=n), rng.standard_t(3, n)][seed // 3 % 3]
        alarms += sl.fit(rng.integers(2, size=(n, d)), y, seed=seed).found
    print(f"{alarms} of {tables} tables of noise gave an effect")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="*", type=int, default=[200, 100])
    parser.add_argument("--noise", type=int)
    given = parser.parse_args()
    false_alarms(given.noise) if given.noise else one_fit(*given.size)
