"""A design's column `_check`, which finds edited rows and the order that its inputs once had."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from shiftlearn.core.bits import Bits

COLUMNS = ("_id", "_batch", "_role", "_check")

Cells = Mapping[str, Sequence[str]]

_CHECK = re.compile(r"h[0-9a-f]{8}")
_TRIED_ROWS = 20
_MOST_SOLVED = 5000  # inputs, since solving takes time in their square
_POLYNOMIAL = 0xEDB88320  # of CRC-32


def row_ids(cells: Cells) -> list[str]:
    """A program that read them as numbers may have written 7 back as 7.0."""
    return [re.sub(r"\.0+$", "", text) for text in cells["_id"]]


def checks(x: Bits, cells: Cells) -> list[str]:
    """The CRC-32 of each row's bits and then its other bookkeeping."""
    # The letter keeps a spreadsheet from reading a checksum as a number.
    pairs = zip(np.packbits(x, axis=1), _tails(cells), strict=True)
    return [f"h{zlib.crc32(tail, zlib.crc32(row)):08x}" for row, tail in pairs]


def in_order(x: Bits, cells: Cells) -> bool:
    """Whether most of the first rows match their checksums."""
    first = {name: cells[name][:_TRIED_ROWS] for name in COLUMNS}
    matches = sum(map(str.__eq__, checks(x[:_TRIED_ROWS], first), first["_check"]))
    return matches >= 0.9 * len(first["_check"])


def original_order(x: Bits, names: Sequence[str], cells: Cells) -> list[int] | None:
    """The columns of `x` that the checksums were made from, in their order, if it can be found."""
    numbered = sorted(range(len(names)), key=lambda j: (len(names[j]), names[j]))  # x9, then x10
    if in_order(x[:, numbered], cells):
        return numbered
    if len(names) > _MOST_SOLVED or not all(map(_CHECK.fullmatch, cells["_check"])):
        return None
    sums = [
        _undone(int(check[1:], 16), tail)
        for check, tail in zip(cells["_check"], _tails(cells), strict=True)
    ]
    size = (len(names) + 7) // 8
    for length in range(size, max(0, size - 2), -1):  # a few of the columns may be the user's
        if (order := _solved_order(x, sums, length)) and in_order(x[:, order], cells):
            return order
    return None


def _solved_order(x: Bits, sums: list[int], length: int) -> list[int]:
    """A CRC is linear: each bit that is on adds a signature of its position, which rows reveal."""
    blank = zlib.crc32(bytes(length))
    signatures = [
        zlib.crc32((1 << bit).to_bytes(length)) ^ blank for bit in reversed(range(8 * length))
    ]
    rows = [int.from_bytes(row, "little") for row in np.packbits(x, axis=1, bitorder="little")]
    equations = _Equations(zip(rows, (total ^ blank for total in sums), strict=True))
    places = {signature: place for place, signature in enumerate(signatures)}
    columns, tied = {}, defaultdict(list)
    for j in range(x.shape[1]):
        rest, signature = equations.reduce(1 << j)
        if rest:
            tied[x[:, j].tobytes()].append(j)
        elif signature in places:
            columns[places[signature]] = j
    # Constraints tie some columns together. Up to about 30 such bits can be read from a checksum.
    if tied:
        totals = np.array(sums, dtype=np.int64) ^ blank
        for place, j in columns.items():
            totals ^= x[:, j] * np.int64(signatures[place])
        open_places = [place for place in range(len(signatures)) if place not in columns]
        open_places = open_places[: sum(map(len, tied.values()))]
        unknowns = _Equations((signatures[place], 1 << k) for k, place in enumerate(open_places))
        solutions = [unknowns.reduce(total)[1] for total in totals.tolist()]
        for k, place in enumerate(open_places):
            if alike := tied.get(bytes(bits >> k & 1 for bits in solutions)):
                columns[place] = alike.pop(0)
    return [columns[place] for place in sorted(columns)]


class _Equations:
    """Linear equations over bits. Each says that the XOR of the unknowns in a mask has a value."""

    def __init__(self, equations: Iterable[tuple[int, int]]) -> None:
        self._by_top_bit: dict[int, tuple[int, int]] = {}
        for mask, value in equations:
            rest, known = self.reduce(mask)
            if rest:
                self._by_top_bit[rest.bit_length()] = rest, value ^ known

    def reduce(self, mask: int) -> tuple[int, int]:
        """The part of the mask that the equations leave open, and the value of the other part."""
        value = 0
        while equation := self._by_top_bit.get(mask.bit_length()):
            mask, value = mask ^ equation[0], value ^ equation[1]
        return mask, value


def _tails(cells: Cells) -> list[bytes]:
    rows = zip(row_ids(cells), cells["_batch"], cells["_role"], strict=True)
    return [" ".join(row).encode(errors="replace") for row in rows]


def _undone(crc: int, tail: bytes) -> int:
    """The CRC-32 as it was before `tail`."""
    state = crc ^ 0xFFFFFFFF
    for byte in reversed(tail):
        for _ in range(8):
            state = (state ^ _POLYNOMIAL) << 1 | 1 if state >> 31 else state << 1
        state ^= byte
    return state ^ 0xFFFFFFFF
