"""Microseconds for one SGD step on one core, beside eager PyTorch and JAX's lax.scan.

Our time includes sampling, labelling and noise. The peers get the same batches for free.

    python benchmarks/sgd_step.py [CASE ...]
"""

import math
import sys

import one_core  # isort: skip

import numpy as np
from peers_sgd import eager_torch, jax_scan

import shiftlearn as sl
from shiftlearn.bits import signs
from shiftlearn.experiments.runs import TrainRun
from shiftlearn.experiments.training import Trainer

CASES = {
    "50-1024-1": (50, {}),
    "uniform": (50, {"shift": "uniform"}),
    "default-shift": (50, {"shift": "default"}),
    "d=20": (20, {}),
    "d=500": (500, {}),
    "width=256": (50, {"net": (256,)}),
    "width=4096": (50, {"net": (4096,), "lr": 0.001}),
    "batch=256": (50, {"batch": 256}),
    "deep": (50, {"net": (512, 512, 64), "lr": 0.05}),
}


def finite(run):
    def checked():
        if not math.isfinite(run()):
            raise SystemExit("a loss is not finite, so its timing would mean nothing")

    return checked


def measure(d, options):
    run = TrainRun(**{"target": "", "shift": "low-weight", "noise": 0.02} | options)
    trainer = Trainer(run, sl.target(f"parity:d={d},k={d // 2}"))
    steps = max(32, (1 << 30) // (run.parameter_count(d) * run.batch))
    rows, position = steps * run.batch, 0

    def ours():
        nonlocal position
        position += rows
        return trainer.engine.train(*trainer.feed(position, rows)).max()

    x, y = (signs(bits, np.float32) for bits in trainer.feed(0, rows))
    peer = trainer.engine.state().parameters, x.reshape(steps, -1, d), y.reshape(steps, -1), run.lr
    contenders = {
        "ours": ours,
        "torch": eager_torch(*peer),
        "jax": jax_scan(*peer, transposed=False),
        "jax transposed": jax_scan(*peer, transposed=True),
    }
    seconds = one_core.side_by_side({name: finite(f) for name, f in contenders.items()}, rounds=9)
    best = seconds["ours"], min(seconds["jax"], seconds["jax transposed"]), seconds["torch"]
    return [1e6 * value / steps for value in best]


if __name__ == "__main__":
    print(f"{'case':14}{'ours':>8}{'JAX':>8}{'PyTorch':>9}{'× JAX':>8}{'× PyTorch':>11}")
    for case in sys.argv[1:] or CASES:
        ours, jax, torch = measure(*CASES[case])
        print(f"{case:14}{ours:8.1f}{jax:8.0f}{torch:9.0f}{jax / ours:8.2f}{torch / ours:11.2f}")
