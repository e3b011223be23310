"""The black-box claims that need no peer's design.

    python benchmarks/black_box_checks.py iwls|around|flaky|coins|damage|advice|speed|scale

`iwls` needs SHIFTLEARN_CORPUS and LightGBM.
"""

import argparse
import os
import resource
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from black_box import NOISE, clean_error, target_of
from threadpoolctl import threadpool_limits

from shiftlearn.blackbox.design.advice import largest_junta, widest_and, widest_near
from shiftlearn.blackbox.design.design import design
from shiftlearn.blackbox.fit.fit import fit
from shiftlearn.core.bits import seeded
from shiftlearn.functions.dnf import Dnf
from shiftlearn.io.tables.reader import read_table
from shiftlearn.io.tables.writer import write_table
from shiftlearn.oracles.base import Teacher


def iwls():
    """Test accuracy from the contest's fixed training rows."""
    from lightgbm import LGBMClassifier

    for name in ("ex30", "ex68", "ex74"):
        stem = f"{os.environ['SHIFTLEARN_CORPUS']}/tables/iwls2020/{name}"
        train, test = read_table(f"{stem}.train.pla"), read_table(f"{stem}.test.pla")
        ours = fit(f"{stem}.train.pla").rule(test.x)
        peer = LGBMClassifier(n_estimators=300, verbose=-1, n_jobs=1).fit(train.x, train.bits)
        scores = (np.mean(answers == test.bits) for answers in (ours, peer.predict(test.x)))
        print("{}: shiftlearn {:.2%}, LightGBM {:.2%}".format(name, *scores))


def finds_and_around(width, budget, seed, d=100):
    rng = seeded(seed, "failing row")
    row = rng.integers(2, size=d, dtype=np.uint8)
    target = Dnf(d, [[(i, row[i]) for i in rng.choice(d, width, replace=False)]])
    rows = design(d, budget, around=row, seed=seed)
    result = fit(rows, Teacher(target, NOISE, seed).label(rows.x))
    return result.learned.found and result.rule.formula() == target.formula()


def around(runs=100):
    """A 10-flag AND among 100 flags, from 512 labels near one failing row."""
    print(
        f"Exact and confirmed in {sum(finds_and_around(10, 512, s) for s in range(runs))} of {runs}"
    )


def flaky(runs=20):
    """Three flags of 20 make a test fail 30% of the time, and 2% of other runs fail too."""
    for budget in (1000, 4000):
        exact = confirmed = 0
        for seed in range(100, 100 + runs):
            target, rows = (
                target_of("dnf:d=20,terms=1,width=3", seed),
                design(20, budget, seed=seed),
            )
            failed = seeded(seed, "flaky").random(budget) < np.where(target(rows.x), 0.3, 0.02)
            result = fit(rows, failed)
            exact += (right := result.rule.formula() == target.formula())
            confirmed += right and result.learned.found
        print(f"{budget:,} labels: exact in {exact} of {runs}, and confirmed in {confirmed}")


def coins(runs=100):
    """Labels that are coin flips."""
    found = found_if_rare = 0
    for seed in range(runs):
        budget = (256, 1024, 4096)[seed % 3]
        rows, rng = design(50, budget, seed=seed), seeded(seed, "coins")
        found += fit(rows, rng.integers(2, size=budget)).learned.found
        found_if_rare += fit(rows, rng.random(budget) < 0.1).learned.found
    print(f"A rule was claimed in {found} runs of {runs}, and in {found_if_rare} with 10% of 1s")


def is_exact(spec, budget, seed, lost=0.0):
    target = target_of(spec, seed)
    rows = design(target.d, budget, seed=seed)
    labels = Teacher(target, NOISE, seed).label(rows.x).astype(float)
    labels[seeded(seed, "lost").random(budget) < lost] = np.nan
    return clean_error(fit(rows, labels).rule, target, seed) == 0


def damage():
    """5% of the labels are lost."""
    for spec, budget in (
        ("parity:d=50,k=25", 4096),
        ("fk:d=50,k=9", 4096),
        ("dnf:d=50,terms=8,width=5", 4096),
        ("parity-majority:d=100,terms=5,density=0.5", 16384),
    ):
        print(f"{spec}: exact in {sum(is_exact(spec, budget, s, 0.05) for s in range(5))} of 5")


def advice(runs=5):
    """The hardest rules that `design` says a budget can find."""
    for d, budget in ((36, 600), (100, 2500), (200, 8000)):
        for spec in (
            f"dnf:d={d},terms=1,width={widest_and(budget, d)}",
            f"junta:d={d},k={largest_junta(budget, d)}",
        ):
            exact = sum(is_exact(spec, budget, seed) for seed in range(runs))
            print(f"{budget} labels, {spec}: exact in {exact} of {runs}")
        exact = sum(finds_and_around(widest_near(budget), budget, s, d) for s in range(runs))
        print(f"{budget} labels, AND of {widest_near(budget)} around: exact in {exact} of {runs}")


def speed():
    """The time to fit 16,384 rows of 100 inputs, once the kernels are loaded."""
    is_exact("dfa:d=30,states=5", 4096, 0)
    rows = design(100, 16384)
    for spec in (
        "junta:d=100,k=8",
        "tree:d=100,depth=6",
        "dnf:d=100,terms=8,width=5",
        "parity-majority:d=100,terms=5,density=0.5",
        "circuit:d=100,gates=100",
        "relu-net:d=100,width=8",
    ):
        target = target_of(spec, 0)
        labels = Teacher(target, NOISE).label(rows.x)
        start = time.perf_counter()
        rule = fit(rows, labels).rule
        print(
            f"{spec}: {time.perf_counter() - start:.1f} s, error {clean_error(rule, target, 0):.2%}"
        )


def scale():
    """2,000 inputs and 200,000 rows, through a file. The peak covers design and labelling too."""
    target = target_of("tree:d=2000,depth=6", 0)
    rows = design(2000, 200_000)
    columns = {**rows.bookkeeping, "label": Teacher(target, NOISE).label(rows.x)}
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder) / "labels.csv", rows.names, rows.x, columns)
        del rows
        start = time.process_time()
        rule = fit(path).rule
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    seconds, error = time.process_time() - start, clean_error(rule, target, 0)
    print(f"Read and fitted in {seconds:.0f} CPU seconds; peak {peak:.2f} GiB; error {error:.2%}")


if __name__ == "__main__":
    checks = {f.__name__: f for f in (iwls, around, flaky, coins, damage, advice, speed, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=checks)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for check in parser.parse_args().checks:
            print(checks[check].__doc__, flush=True)
            checks[check]()
