"""The work of a step that all tiles share: turning a batch into places in the tables."""

from typing import NamedTuple

import numpy as np

from shiftlearn.bits import Array, Bits
from shiftlearn.jit import lean_kernel
from shiftlearn.nets.fused.vectors import LANES

TABLE = 16 * LANES
PAIR = 2 * LANES  # an entry of the forward pass serves two tiles
PAIR_TABLE = 16 * PAIR
PAIR_TABLES = 13  # of 2 KiB each: as many as stay in the first-level cache
ZERO_ENTRY = PAIR_TABLES * PAIR_TABLE  # the entry after the tables, which stays 0


class Index(NamedTuple):
    """A batch's rows are padded to a multiple of 4 with copies of the last, whose slope is 0.

    They are then sorted from most look-ups to fewest, so that neighbours need about as many.
    Every array that the tiles use follows that order.
    """

    order: Array
    by_row: Array  # for each pass, (rows / 4, look-ups, 4) flattened: the entries that are not 0
    counts: Array  # (passes, rows / 4): how many look-ups those four rows need
    by_input: Array  # (groups of rows, inputs)
    nibbles: Array
    loads: Array
    starts: Array


def new_index(batch: int, d: int, rows_in_group: int) -> Index:
    blocks, groups = -(-batch // 4), -(-d // 4)
    passes = -(-groups // PAIR_TABLES)
    return Index(
        order=np.zeros(4 * blocks, dtype=np.int64),
        by_row=np.zeros((passes, 4 * blocks * PAIR_TABLES), dtype=np.uint16),
        counts=np.zeros((passes, blocks), dtype=np.int64),
        by_input=np.zeros((-(-4 * blocks // rows_in_group), (d // 4 + 1) * 4), dtype=np.uint16),
        nibbles=np.zeros((4 * blocks, groups), dtype=np.uint8),
        loads=np.zeros(4 * blocks, dtype=np.int64),
        starts=np.zeros(groups + 2, dtype=np.int64),
    )


@lean_kernel
def index_rows(x: Bits, index: Index) -> None:
    _read_nibbles(x, index.nibbles, index.loads)
    starts, groups = index.starts, index.nibbles.shape[1]
    starts[:] = 0
    for load in index.loads:
        starts[groups - load + 1] += 1
    for zeros in range(groups):
        starts[zeros + 1] += starts[zeros]
    for r, load in enumerate(index.loads):
        index.order[starts[groups - load]] = r
        starts[groups - load] += 1
    (passes, blocks), most, places = index.counts.shape, PAIR_TABLES, index.by_row.reshape(-1)
    for at in range(len(places)):
        places[at] = ZERO_ENTRY
    for part in range(passes):
        first, count = part * most, min(most, groups - part * most)
        for block in range(blocks):
            start, longest = np.uint64(4 * most * (part * blocks + block)), np.uint64(0)
            for lane in range(4):
                nibbles, used = index.nibbles[index.order[4 * block + lane], first:], np.uint64(0)
                for g in range(count):
                    # A 0 is written too, and then overwritten: that is cheaper than a branch.
                    places[start + np.uint64(lane) + used] = g * PAIR_TABLE + nibbles[g] * PAIR
                    used += np.uint64(4 * (nibbles[g] != 0))
                if used < 4 * most:
                    places[start + np.uint64(lane) + used] = ZERO_ENTRY
                longest = max(longest, used)
            index.counts[part, block] = longest // 4


@lean_kernel
def _read_nibbles(x: Bits, nibbles: Array, loads: Array) -> None:
    whole = x.shape[1] // 4
    for r in range(len(nibbles)):
        row, load = x[min(r, len(x) - 1)], 0
        words = row[: 4 * whole].view(np.uint32)
        for g in range(whole):
            # The product gathers the low bit of each of four bytes.
            nibbles[r, g] = np.uint32(words[g] * np.uint32(0x01020408)) >> 24
            load += words[g] != 0
        if whole < nibbles.shape[1]:
            last = 0
            for j in range(4 * whole, len(row)):
                last |= row[j] << (j & 3)
            nibbles[r, whole] = last
            load += last != 0
        loads[r] = load


@lean_kernel
def index_inputs(x: Bits, rows_in_group: int, index: Index) -> None:
    """The bias counts as input d, whose bit is always 0."""
    for place, r in enumerate(index.order):
        group, bit = divmod(place, rows_in_group)
        row, entries = x[min(r, len(x) - 1)], index.by_input[group]
        for j in range(len(row)):
            entries[j] = (entries[j] if bit else 0) + row[j] * np.uint16(LANES << bit)
