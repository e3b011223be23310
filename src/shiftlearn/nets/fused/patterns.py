"""A batch read by input: the bits that the backward pass looks up."""

from typing import NamedTuple

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.jit import inner_kernel
from shiftlearn.core.vectors import LANES, load, push_bytes, splat, store, times_eight
from shiftlearn.nets.fused.indexing import WORD, Index

STEP = LANES // 8  # patterns are stored times 8, so that addressing alone scales them to a vector


class Patterns(NamedTuple):
    """For each group of places and each input, its bits there. The bias is input d, with 0s."""

    bits: Array
    groups: Array  # how many are in use


def new_patterns(index: Index, d: int, rows_in_group: int) -> Patterns:
    shape = -(-index.order.shape[1] // rows_in_group), (d // WORD + 1) * WORD
    return Patterns(np.zeros(shape, dtype=np.uint8), np.zeros(1, dtype=np.int64))


@inner_kernel
def find_patterns(d: int, rows_in_group: int, index: Index, patterns: Patterns) -> None:
    order, bits, used, spare = index.order[-1], patterns.bits, index.sizes[1], len(index.keys)
    patterns.groups[0] = -(-used // rows_in_group)
    for g in range(patterns.groups[0]):
        for start in range(0, d, WORD):
            found = splat(0)
            for place in range((g + 1) * rows_in_group - 1, g * rows_in_group - 1, -1):
                r = order[np.uint64(place)] if place < used else spare
                found = push_bytes(found, load(index.rows, r * d + start))
            store(bits, g * bits.shape[1] + start, times_eight(found))
        bits[g, d] = 0
