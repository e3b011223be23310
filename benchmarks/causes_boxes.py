"""The boxes of `causes.py`. They need only the standard library, so that picire can share them."""

import random
import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

SWITCHES = 200
GCC = Path(__file__).resolve().parents[1] / "examples" / "gcc"


class Case(NamedTuple):
    sizes: tuple[int, ...]
    inside: float = 1.0  # the rate of failure where a cause holds
    outside: float = 0.0
    all_on_fails: bool = True  # otherwise one literal is off, and no failing row is given
    tries: int = 1  # of each row by picire; 0 where it cannot start


PLANTED = {
    "k1": Case((1,)),
    "k3": Case((3,)),
    "k6": Case((6,)),
    "flaky": Case((3,), inside=0.5, tries=6),
    "noisy": Case((3,), inside=0.95, outside=0.05),
    "two": Case((2, 3)),
    "one-off": Case((3,), all_on_fails=False, tries=0),
    "coin": Case((), outside=0.5, tries=0),
}


class Planted:
    def __init__(self, name, seed):
        self.case, self.calls = PLANTED[name], 0
        self._random = random.Random(seed)
        order = iter(self._random.sample(range(SWITCHES), SWITCHES))
        self.terms = [{next(order): 1 for _ in range(size)} for size in self.case.sizes]
        if not self.case.all_on_fails:
            self.terms[0][min(self.terms[0])] = 0

    def batch(self, rows):
        self.calls += 1
        return [self._fails(row) for row in rows]

    def _fails(self, row):
        holds = any(all(row[i] == bit for i, bit in term.items()) for term in self.terms)
        return self._random.random() < (self.case.inside if holds else self.case.outside)


def gcc_flags():
    return (GCC / "flags.txt").read_text().split()


@cache
def gcc_fails(flags):
    done = subprocess.run(["sh", GCC / "build-and-test.sh", *flags], capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    return done.returncode == 1
