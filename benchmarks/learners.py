"""Each learner of the distribution-shift paper on its own class, with its default keys.

    python benchmarks/learners.py [--seeds 10] [--only TEXT] [--covariance]

Every seed draws a new target. "Exact" is checked on every setting of the inputs that the rule or
the target reads, not on a sample. Seconds are the median processor time of a run on one core.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from shiftlearn.core.bits import cells, cube, seeded, signs
from shiftlearn.core.errors import ShiftlearnWarning
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.parity import Parity
from shiftlearn.io.targets import Target, resolve_target
from shiftlearn.oracles.agnostic import Corrupted
from shiftlearn.theory.learning import run_learner

NOISE = 0.05
TABLES = {
    "2-way multiplexer": cube(3)[np.arange(8), 1 + np.arange(8) % 2],
    "4-way multiplexer": cube(6)[np.arange(64), 2 + np.arange(64) % 4],
    "3-majority": cube(3).sum(axis=1) >= 2,
    "3-way AND": cube(3).all(axis=1),
}


def exact(result, target):
    rule = result.rule
    if isinstance(rule, Parity) and isinstance(target, Parity):
        return rule.formula() == target.formula()
    inputs = np.union1d(rule.reads(), target.reads()).astype(int)
    if len(inputs) > 22:
        return False
    x = np.zeros((1 << len(inputs), target.d), dtype=np.uint8)
    x[:, inputs] = cube(len(inputs))
    return np.array_equal(rule.evaluate(x), target.evaluate(x))


def near_the_best_junta(result, target):
    """Against the best 4-junta of all, found by trying every four inputs on every row."""
    x = cube(target.d)
    labels = Corrupted(target, result.corrupt)(x)
    y = signs(labels)
    agreement = max(
        np.abs(np.bincount(cells(x[:, inputs]), y)).sum()
        for inputs in combinations(range(target.d), 4)
    )
    return np.mean(result.rule(x) != labels) <= (1 - agreement / len(x)) / 2 + 0.05


GOALS: dict[str, Callable] = {
    "exact": exact,
    "error < 0.05": lambda result, target: result.clean_error < 0.05,
    "error ≤ 0.01": lambda result, target: result.clean_error <= 0.01,
    "best + 0.05": near_the_best_junta,
}


@dataclass
class Case:
    method: str
    target: str  # a family, or a name in TABLES with its d
    goal: str = "exact"
    corrupt: float = 0.0

    def draw(self, seed):
        name, _, d = self.target.partition(", d=")
        if name not in TABLES:
            return resolve_target(f"{self.target},seed={seed}")
        k = len(TABLES[name]).bit_length() - 1
        inputs = seeded(seed, "inputs").choice(int(d), k, replace=False)
        return Target(Junta(int(d), inputs, TABLES[name]), self.target, {"k": k})


CASES = [
    *(
        Case("parity-correlation", f"parity:d=50,{keys}")
        for keys in ("k=25", "k=25,negate=1", "k=0", "k=50")
    ),
    *(
        Case(method, f"parity:d={d},k={k}")
        for method in ("parity-layerwise", "parity-fpds")
        for d, k in ((10, 4), (10, 5), (20, 9), (20, 10))
    ),
    *(
        Case(f"junta-csq{keys}", target)
        for keys in ("", ":fix=B", ":fix=C")
        for target in ("junta:d=50,k=6", "4-way multiplexer, d=50")
    ),
    Case("junta-csq", "2-way multiplexer, d=50"),
    Case("junta-csq:answers=sampled", "junta:d=20,k=3"),
    Case("junta-covariance", "3-majority, d=20"),
    Case("junta-covariance", "3-way AND, d=20"),
    *(
        Case(f"circuit-decode{keys}", target)
        for keys in ("", ":encoding=frequencies")
        for target in ("circuit:d=16,gates=100", "relu-net:d=16,width=8,bits=8")
    ),
    Case("circuit-sgd", "circuit:d=12,gates=8"),
    Case("junta-queries", "junta:d=50,k=5"),
    Case("tree-queries", "tree:d=50,depth=4"),
    Case("dnf-queries", "dnf:d=50,terms=4,width=4", "error < 0.05"),
    Case("junta-walk", "junta:d=100,k=8"),
    Case("junta-walk:single=1", "junta:d=100,k=8"),
    Case("junta-walk", "junta:d=14,k=4", "best + 0.05", corrupt=0.1),
    Case("junta-walk", "junta:d=100,k=4", corrupt=0.1),
    Case("kushilevitz-mansour", "parity-majority:d=50,terms=3,k=6"),
    Case("lstar", "dfa:d=20,states=4", "error ≤ 0.01"),
    Case("tree-queries:via=samples", "tree:d=50,depth=4"),
    Case("dnf-queries:via=samples", "dnf:d=50,terms=4,width=4", "error < 0.05"),
    Case("parity-correlation:via=queries", "parity:d=50,k=25"),
]

COVARIANCE_CASES = [
    Case("junta-covariance", f"{family}:d=20,k={k}", "error ≤ 0.01")
    for family in ("junta", "parity")
    for k in range(2, 7)
]


def measure(case, seeds):
    met, errors, labels, queries, seconds = 0, [], [], [], []
    for seed in range(seeds):
        target, start = case.draw(seed), time.process_time()
        result = run_learner(target, case.method, noise=NOISE, seed=seed, corrupt=case.corrupt)
        seconds.append(time.process_time() - start)
        met += result.learned.found and GOALS[case.goal](result, target.function)
        errors.append(result.clean_error)
        labels.append(result.bill.labels)
        queries.append(result.bill.queries)
    name = f"`{case.target}`" if ":" in case.target else case.target
    name += f", {case.corrupt:.0%} wrong for good" if case.corrupt else ""
    return (
        f"| `{case.method}` | {name} | {case.goal} | {met}/{seeds} | {max(errors):.2g} "
        f"| {median(labels):,.0f} | {median(queries):,.0f} | {median(seconds):.2g} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", default="", help="run only the methods that hold this text")
    parser.add_argument("--covariance", action="store_true", help="junta-covariance by k")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ShiftlearnWarning)
    print("| method | target | goal | met | worst error | labels | queries | seconds |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    with threadpool_limits(1):
        for case in COVARIANCE_CASES if options.covariance else CASES:
            if options.only in case.method:
                print(measure(case, options.seeds), flush=True)


if __name__ == "__main__":
    main()
