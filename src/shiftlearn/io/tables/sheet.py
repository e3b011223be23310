"""A table file as named columns and a stream of blocks of rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.errors import InputError, notice, suggest
from shiftlearn.core.limits import MAX_INPUTS
from shiftlearn.io.files import at_line, decoded, ending, excerpt, read_blocks
from shiftlearn.io.tables import scanning, words
from shiftlearn.io.tables.layout import Layout, find_layout
from shiftlearn.io.tables.samples import samples_as_csv

_BLOCK_CELLS = 1 << 19
_LONGEST_ROW = 1 << 25
_OTHER_COLUMNS = 1000  # room for labels and bookkeeping beside the most inputs


@dataclass(frozen=True)
class Column:
    position: int
    name: str
    header: str  # as written, which is empty for a column without one

    @property
    def is_bookkeeping(self) -> bool:
        return self.header.startswith("_")

    @property
    def is_label(self) -> bool:
        return self.header.casefold() == "label"


@dataclass(frozen=True, eq=False)
class Block:
    text: bytes
    spans: Array  # (rows, columns, 2)
    lines: Array

    @property
    def array(self) -> Array:
        return np.frombuffer(self.text, dtype=np.uint8)

    def cell(self, row: int, column: int) -> str:
        return self._decode(*self.spans[row, column])

    def cells(self, column: int) -> list[str]:
        return [self._decode(start, end) for start, end in self.spans[:, column].tolist()]

    def _decode(self, start: int, end: int) -> str:
        return self.text[start:end].decode().replace('""', '"')


class Sheet:
    """Opening one reads only the top of the file. `blocks` reads the rest, once."""

    def __init__(self, path: PathLike) -> None:
        self.path = path
        self._source_lines: Array | None = None
        self._rest = decoded(read_blocks(path))
        head = self._head()
        if _is_pla(path, head):
            head, self._source_lines = samples_as_csv(head + "".join(self._rest), path)
        ends = _first_line_ends(head)
        lines = [head[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        if "\0" in head[: ends[0] if ends else None].rstrip("\0"):
            raise InputError(f"{path} is not a text table. Save it as CSV, in UTF-8.")
        if (layout := find_layout(lines)) is None:
            raise at_line(path, 1, "the file is empty. Give a table with one row for each run.")
        self.layout: Layout = layout
        self._rest = chain([head[[0, *ends][layout.skipped_lines] :]], self._rest)
        self.columns = _columns(layout)
        if len(self.columns) > MAX_INPUTS + _OTHER_COLUMNS:
            raise InputError(
                f"{path} has {len(self.columns):,} columns, past the limit of {MAX_INPUTS:,} inputs"
            )

    def column(self, key: str | int, flag: str) -> Column:
        """By name, or else by position from 0."""
        name, names = words.unguarded(words.trimmed(str(key))), [c.name for c in self.columns]
        named = [c for c in self.columns if c.name == name] or [
            c for c in self.columns if c.name.casefold() == name.casefold()
        ]
        if named and isinstance(key, str):
            return named[-1]
        if re.fullmatch(r"-?\d{1,9}", name) and -len(names) <= int(name) < len(names):
            return self.columns[int(name)]
        raise InputError(f"{flag}: {self.path} has no column '{key}'. {suggest(name, names)}")

    def sampled(self, column: Column) -> set[str]:
        """The meanings of the column's first cells, without the missing ones."""
        j = column.position
        cells = {row[j] for row in self.layout.sample if j < len(row)}
        return {words.meaning(cell) for cell in cells} - words.MISSING

    def blocks(self) -> Iterator[Block]:
        width, separator = len(self.columns), ord(self.layout.separator)
        capacity = max(1, _BLOCK_CELLS // width)
        line, pending = self.layout.skipped_lines + 1, b""
        for piece in chain(self._rest, ["\n"]):
            pending += piece.encode()
            text, used = pending[: pending.rfind(b"\n") + 1], 0
            while used < len(text):
                spans = np.empty((capacity, width, 2), dtype=np.int32)
                widths, lines = np.empty((2, capacity), dtype=np.int64)
                unread = np.frombuffer(text, dtype=np.uint8)[used:]
                rows, size, line = scanning.split(unread, separator, line, spans, widths, lines)
                if not size:
                    break
                if rows:
                    block = Block(text[used : used + size], spans[:rows], lines[:rows])
                    yield self._checked(block, widths[:rows])
                used += size
            pending = pending[used:]
            if len(pending) > _LONGEST_ROW:
                break
        if pending:
            raise at_line(self.path, line, 'the row never ends. Close or remove its quote (").')

    def _head(self) -> str:
        head = ""
        for piece in self._rest:
            head += piece
            if head.count("\n") > 40 or len(head) > _LONGEST_ROW:
                return head
        return head + "\n"

    def _checked(self, block: Block, widths: Array) -> Block:
        """Without comments and repeated headers, after refusing rows of the wrong length."""
        keep = np.ones(len(widths), dtype=bool)
        width, usual = len(self.columns), self.layout.usual_width
        first, last = block.spans[:, 0].T
        hashed = (last > first) & (block.array[first] == ord("#"))
        for row in np.flatnonzero(hashed):
            filled = np.count_nonzero(np.diff(block.spans[row]))
            keep[row] = widths[row] == usual and 2 * filled > width
        keep[self._repeated_headers(block)] = False
        # A row may stop before its last cell, as it does where a label is still to come.
        for row in np.flatnonzero(keep & (widths < min(usual, width - 1)))[:1]:
            raise at_line(self.path, block.lines[row], _row_complaint(block, row, widths[row]))
        if (keep & (widths < min(usual, width))).any():
            notice(f"{self.path}: rows that are one cell short are read as ending in an empty one.")
        lines = block.lines if self._source_lines is None else self._source_lines[block.lines]
        return Block(block.text, block.spans if keep.all() else block.spans[keep], lines[keep])

    def _repeated_headers(self, block: Block) -> list[int]:
        """Rows that repeat the header, as in files that were joined with cat."""
        headers = [column.header for column in self.columns]
        probe = max(reversed(self.columns), key=lambda column: len(column.header))
        if not probe.header or words.meaning(probe.header) in words.BITS:
            return []
        start, end = block.spans[:, probe.position].T
        written = probe.header.encode()
        alike = (end - start >= len(written)) & (block.array[end - 1] == written[-1])
        return [
            row
            for row in np.flatnonzero(alike).tolist()
            if all(words.trimmed(block.cell(row, j)) == name for j, name in enumerate(headers))
        ]


def _is_pla(path: PathLike, head: str) -> bool:
    counts = re.search(r"^\.i \d+ *\n\.o \d", head[:4096], re.MULTILINE)
    return ending(path) == ".pla" or bool(counts)


def _first_line_ends(head: str) -> list[int]:
    """Enough lines to see past any titles, and fewer when they are long."""
    ends = [match.end() for match in islice(re.finditer("\n", head), 400)]
    return [end for count, end in enumerate(ends) if count < 40 or end < 1 << 16]


def _columns(layout: Layout) -> list[Column]:
    if layout.header is None:
        return [Column(j, f"x{j}", "") for j in range(layout.usual_width)]
    return [
        Column(j, words.unguarded(header) or f"column {j}", header)
        for j, header in enumerate(layout.header)
    ]


def _row_complaint(block: Block, row: int, cells: int) -> str:
    width = block.spans.shape[1]
    if cells == scanning.BAD_QUOTE:
        return 'a quote (") opens here and swallows the rows below. Close or remove it.'
    if cells == scanning.TOO_LONG:
        return (
            f"the row has more cells than the table's {width} columns. Give every column a "
            "header, and quote any cell that holds the separator."
        )
    return (
        f"the row that starts with {excerpt(block.cell(row, 0))} has {cells} of the table's "
        f"{width} cells. Complete it, or remove it."
    )
