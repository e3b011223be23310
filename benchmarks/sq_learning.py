"""Block DNFs under an adversarial oracle, and the agnostic learner against brute force.

python benchmarks/sq_learning.py dnf --m 2 3 4
python benchmarks/sq_learning.py agnostic
"""

import argparse
import time

import agnostic_instances as instances
import numpy as np
from threadpoolctl import threadpool_limits

from shiftlearn.core.bits import seeded
from shiftlearn.oracles.statistical import StatisticalOracle
from shiftlearn.theory.statistical.conjunction_agnostic import ConjunctionAgnostic
from shiftlearn.theory.statistical.l1_regression import regress
from shiftlearn.theory.statistical.separation import run_trial


def span(values, style):
    return f"{min(values):{style}} to {max(values):{style}}"


def dnf(args):
    run_trial(2, booster=args.booster)  # loads the kernels
    for m in args.m:
        trials = [
            run_trial(m, tolerance=args.tolerance, booster=args.booster, seed=seed)
            for seed in range(args.seeds)
        ]
        print(
            f"m = {m}, tolerance {min(t.bill.min_tolerance for t in trials):g}:",
            f"worst error {max(t.errors[-1] for t in trials):.4f},",
            f"rounds {span([len(t.boosted.rounds) for t in trials], 'd')},",
            f"queries {span([t.bill.queries for t in trials], ',')},",
            f"seconds {span([t.seconds for t in trials], '.2f')}",
            flush=True,
        )


def cases(seeds):
    """A name, the degree of the plain regression to compare with, and the instances."""
    for n in (4, 9, 16):
        yield f"levels 0,1,{n}", 1, [instances.vanishing_correlations(n, [0, 1, n])]
    for n, root in ((9, 3), (16, 4)):
        yield f"levels 0,1,{root},{n}", 2, [instances.vanishing_correlations(n, [0, 1, root, n])]
    for n in (4, 9, 16):
        degree, draws = min(2, n // 4), [seeded(seed, n) for seed in range(seeds)]
        yield f"clusters n={n}", degree, [instances.noisy_clusters(n, rng) for rng in draws]
        yield f"matched n={n}", degree, [instances.matched_moments(n, degree, rng) for rng in draws]


def agnostic(args):
    print("worst error minus the best conjunction's; queries and seconds are practical mode's")
    for name, degree, drawn in cases(args.seeds):
        n = drawn[0].x.shape[1]
        methods = {
            "regression": lambda o, k=degree: regress(o, list(range(2, 2 * o.d + 2, 2)), k)[0],
            "practical": ConjunctionAgnostic().fit,
            "no greedy": ConjunctionAgnostic(greedy=False).fit,
        }
        if n <= 9:
            methods["complete"] = ConjunctionAgnostic(mode="complete", greedy=False).fit
        optima = [instance.best_conjunction_error() for instance in drawn]
        line = f"{name:18} optimum {np.mean(optima):.4f}"
        for method, fit in methods.items():
            excess, queries, start = [], [], time.process_time()
            for instance, optimum in zip(drawn, optima, strict=True):
                for adversary in ("shrink", "flip", "random"):
                    oracle = StatisticalOracle.exact(
                        instance.x,
                        instance.y,
                        instance.weights,
                        tolerance=args.tolerance,
                        adversary=adversary,
                    )
                    excess.append(instance.error(fit(oracle)) - optimum)
                    queries.append(oracle.bill.queries)
            line += f" | {method} {max(excess):+.4f}"
            if method == "practical":
                seconds = (time.process_time() - start) / len(excess)
                line += f" ({np.mean(queries):,.0f} queries, {seconds:.3f} s)"
        print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["dnf", "agnostic"])
    parser.add_argument("--m", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--tolerance", type=float, default=1e-4)
    parser.add_argument("--booster", choices=["smooth", "majority"], default="smooth")
    arguments = parser.parse_args()
    with threadpool_limits(1):
        {"dnf": dnf, "agnostic": agnostic}[arguments.part](arguments)
