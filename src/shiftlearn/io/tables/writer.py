"""Writing CSV that a spreadsheet opens safely and `read_table` reads back unchanged."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from shiftlearn.core.atomic import PathLike, atomic_writer
from shiftlearn.core.bits import Array, Bits, as_rows
from shiftlearn.core.space.inputs import InputSpace
from shiftlearn.io.tables.stored_space import space_column
from shiftlearn.io.tables.words import guarded, is_number

_NEEDS_QUOTES = re.compile(r'[,;|"\t\r\n]')


def write_table(
    path: PathLike,
    names: Sequence[str],
    x: Bits,
    bookkeeping: Mapping[str, Sequence[object] | Array] | None = None,
) -> None:
    """Columns of bits, and then other columns."""
    x, extras = as_rows(x, len(names)), dict(bookkeeping or {})
    step = max(1, (1 << 19) // max(1, len(names)))
    with atomic_writer(path) as file:
        file.write(csv_line([*map(guarded, names), *extras]).encode())
        for start in range(0, len(x), step):
            bits = x[start : start + step]
            text = np.full((len(bits), 2 * len(names)), ord(","), dtype=np.uint8)
            text[:, ::2] = bits + ord("0")
            if not extras:
                text[:, -1] = ord("\n")
                file.write(text.tobytes())
                continue
            tails = zip(
                *(map(_cell, v[start : start + step]) for v in extras.values()), strict=True
            )
            file.writelines(
                row.tobytes() + f"{','.join(tail)}\n".encode()
                for row, tail in zip(text, tails, strict=True)
            )


def write_rows(
    path: PathLike, space: InputSpace, x: Bits, extras: Mapping[str, Sequence[object] | Array]
) -> None:
    """A column for each switch and each option, then `extras`, then the space if it needs one."""
    options = {
        guarded(name): np.array(values, dtype=object)[x[:, space.option_bits(name)].argmax(axis=1)]
        for name, values in space.options.items()
    }
    switches = x[:, [space.literal(name) - 1 for name in space.switches]] if options else x
    write_table(
        path, space.switches, switches, {**options, **extras, **space_column(space, len(x))}
    )


def csv_line(cells: Iterable[str]) -> str:
    line = ",".join(map(_quoted, cells)) + "\n"
    return line.encode(errors="replace").decode()


def _cell(value: object) -> str:
    text = str(value)
    return _quoted(text if is_number(text) else guarded(text))


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
