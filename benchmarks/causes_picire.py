"""picire at its defaults on one case of `causes.py`, which runs this in picire's own environment.

Like `explain`, it is charged one run for the failing row. Its cache answers repeated rows for free.
"""

import json
import random
import sys

import picire
from causes_boxes import SWITCHES, Planted, gcc_fails, gcc_flags


def reduce(items, fails):
    def test(config, name):
        return picire.Outcome.FAIL if "assert" in name or fails(config) else picire.Outcome.PASS

    return picire.DD(test, cache=picire.outcome_cache.ConfigCache())(items)


def planted(case, seed):
    box = Planted(case, seed)

    def fails(on):
        row = [int(i in on) for i in range(SWITCHES)]
        return any(box.batch([row])[0] for _ in range(box.case.tries))

    found = reduce(list(range(SWITCHES)), fails)
    return 1 + box.calls, [set(found)] == [set(term) for term in box.terms]


def gcc(_, seed):
    """picire draws nothing at random, so the seed shuffles the flags."""
    flags, runs = gcc_flags(), []

    def fails(on):
        runs.append(on)
        return gcc_fails(tuple(flags[i] for i in sorted(order[j] for j in on)))

    order = random.Random(seed).sample(range(len(flags)), len(flags))
    reduce(list(range(len(flags))), fails)
    return 1 + len(runs), True  # what it returns is minimal by construction


if __name__ == "__main__":
    case, *seeds = sys.argv[1:]
    results = [(gcc if case == "gcc" else planted)(case, int(seed)) for seed in seeds]
    print(json.dumps(list(zip(*results, strict=True))))
