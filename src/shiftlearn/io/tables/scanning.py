"""The loops over every byte of a table. Text is UTF-8 here, and a cell is a span of it."""

import numpy as np

from shiftlearn.core.bits import Array
from shiftlearn.core.jit import kernel

# A column's spellings are told apart up to this many. It is also the code of any further one.
MANY = 32
# In place of a row's number of cells.
TOO_LONG, BAD_QUOTE = -1, -2

_TAB, _NEWLINE, _SPACE, _QUOTE, _APOSTROPHE, _COMMA = b"\t\n \"',"
_PLUS, _MINUS, _DOT, _ZERO, _NINE, _EQUALS, _AT, _UPPER_A, _UPPER_Z, _LOWER_E = b"+-.09=@AZe"


@kernel
def split(
    text: Array, separator: int, line: int, spans: Array, widths: Array, lines: Array
) -> tuple[int, int, int]:
    """Fill `spans[row, column]` with the start and end of each cell, skipping blank rows.

    `text` ends with a newline. Returns the rows found, the bytes used and the next line. It
    stops short when `spans` is full, or at a row whose quote is still open at the end.
    """
    size, columns = len(text), spans.shape[1]
    rows = used = 0
    while used < size and rows < len(spans):
        at, column, inner_lines = used, 0, 0
        blank, flaw = True, 0
        while True:
            while text[at] == _SPACE or (text[at] == _TAB and separator != _TAB):
                at += 1
            start, closing = at, -1
            if text[at] == _QUOTE:
                before = inner_lines
                at += 1
                while at < size and (text[at] != _QUOTE or text[at + 1] == _QUOTE):
                    inner_lines += text[at] == _NEWLINE
                    at += 2 if text[at] == _QUOTE else 1
                if at >= size:
                    return rows, used, line
                closing = at
            while text[at] != separator and text[at] != _NEWLINE:
                if separator == _SPACE and text[at] == _TAB:
                    break
                at += 1
            end = at
            while end > start and (text[end - 1] == _SPACE or text[end - 1] == _TAB):
                end -= 1
            if closing >= 0:
                if closing == end - 1:
                    start, end = start + 1, closing
                elif inner_lines > before:
                    flaw = BAD_QUOTE
            if end > start:
                blank = False
            if column < columns:
                spans[rows, column, 0], spans[rows, column, 1] = start, end
            elif end > start:
                flaw = min(flaw, TOO_LONG)
            column += 1
            at += 1
            if text[at - 1] == _NEWLINE:
                break
        if not blank:
            for rest in range(column, columns):
                spans[rows, rest, 0] = spans[rows, rest, 1] = 0
            widths[rows], lines[rows] = flaw if flaw else column, line
            rows += 1
        used, line = at, line + 1 + inner_lines
    return rows, used, line


@kernel
def intern(text: Array, spans: Array, hashes: Array, known: Array, tallies: Array) -> Array:
    """Number each cell by its spelling within its column, ignoring the case of ASCII letters.

    Column j has `known[j]` spellings so far, or MANY + 1 once it has too many.
    """
    codes = np.empty(spans.shape[:2], dtype=np.uint8)
    for row in range(len(spans)):
        for column in range(spans.shape[1]):
            count, code = known[column], MANY
            if count <= MANY:
                key = np.uint64(0xCBF29CE484222325)  # FNV-1a
                for at in range(spans[row, column, 0], spans[row, column, 1]):
                    byte = text[at]
                    lower = byte + 32 * (_UPPER_A <= byte <= _UPPER_Z)
                    key = (key ^ np.uint64(lower)) * np.uint64(0x100000001B3)
                code = count
                for other in range(count):  # no early exit, which random bits would mispredict
                    code = other if hashes[column, other] == key else code
                if code == count:
                    hashes[column, code] = key
                    known[column] += 1
            tallies[column, code] += 1
            codes[row, column] = code
    return codes


@kernel
def join(text: Array, spans: Array, columns: Array, labels: Array) -> Array:
    """Comma-separated rows of the chosen columns and then the labels, where 2 is an empty one.

    A cell that a spreadsheet would run as a formula gets an apostrophe.
    """
    cells = len(spans) * (len(columns) + labels.shape[1])
    out = np.empty(2 * len(text) + 4 * cells, dtype=np.uint8)
    size = 0
    for row in range(len(spans)):
        for column in columns:
            at, end = spans[row, column, 0], spans[row, column, 1]
            quoted, numeric = False, True
            for i in range(at, end):
                byte = text[i]
                quoted |= (byte == _COMMA) | (byte == _QUOTE) | (byte == _NEWLINE)
                numeric &= (
                    (_ZERO <= byte <= _NINE) | (_PLUS <= byte <= _DOT) | (byte | 32 == _LOWER_E)
                )
            out[size] = _QUOTE
            size += quoted
            if not numeric and text[at] in (_EQUALS, _PLUS, _MINUS, _AT, _TAB):
                out[size] = _APOSTROPHE
                size += 1
            while at < end:
                if text[at] == _QUOTE:
                    out[size] = _QUOTE
                    size += 1
                    at += at + 1 < end and text[at + 1] == _QUOTE
                out[size] = text[at]
                size, at = size + 1, at + 1
            out[size] = _QUOTE
            size += quoted
            out[size] = _COMMA
            size += 1
        for label in labels[row]:
            out[size] = _ZERO + label
            size += label < 2
            out[size] = _COMMA
            size += 1
        out[size - 1] = _NEWLINE
    return out[:size]
