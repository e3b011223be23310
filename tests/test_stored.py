"""Every storable kind has a file in `stored`, and the file still means what it did."""

import re
from pathlib import Path

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.core.storable import kinds_of
from shiftlearn.distributions.base import Distribution
from shiftlearn.functions.base import BooleanFunction

STORED = Path(__file__).parent / "stored"

MEANINGS = {
    "boosted-trees": lambda a, b, c: (3 if b ^ c else -2) + ((4 if b else 1) if a else -1) >= 2,
    "circuit": lambda a, b, c: not ((a and not b) ^ c),
    "dfa": lambda a, b, c: (a, b) == (1, 0) or (b, c) == (1, 0),
    "junta": lambda a, b, c: c and not a,
    "network": lambda a, b, c: a and not c,
    "sparse-fourier": lambda a, b, c: 1.5 * (-1) ** a - (-1) ** (b ^ c) + 0.75 * (-1) ** c < 0,
    "tree": lambda a, b, c: a ^ c if b else not a,
}


def test_every_kind_is_in_a_stored_file():
    texts = (path.read_text() for path in STORED.glob("v*/*.json"))
    stored = {kind for text in texts for kind in re.findall(r'"kind": "([^"]+)"', text)}
    assert not {*kinds_of(BooleanFunction), *kinds_of(Distribution)} - stored


@pytest.mark.parametrize("kind", MEANINGS)
def test_a_stored_rule_keeps_its_meaning(kind):
    rule = sl.target(STORED / "v1" / f"{kind}.json")
    assert (rule.kind, rule.names) == (kind, ("a", "b", "c"))
    assert rule(cube(3)).tolist() == [int(MEANINGS[kind](*row)) for row in cube(3).tolist()]


def test_a_stored_anchored_shift_keeps_its_meaning():
    shift = sl.distribution(STORED / "v1" / "anchored.json", 2)
    # A quarter is uniform. The rest is near 10 or 01, with flips of chance 1/4 and 1/8.
    near_10, near_01 = np.array([[7, 21, 1, 3], [3, 1, 21, 7]]) / 32
    assert shift.probability(cube(2)) == pytest.approx(1 / 16 + 3 / 8 * (near_10 + near_01))
