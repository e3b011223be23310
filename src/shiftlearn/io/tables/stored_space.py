"""The column `_space`, in which a table that we wrote carries its options and constraints.

It is the keys of a space file as JSON, deflated and in Base64, so that no spreadsheet alters it.
A cell `sI-N-TEXT` holds part I of N.
"""

import base64
import json
import math
import re
import zlib
from collections.abc import Sequence

from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import MAX_FILE_BYTES
from shiftlearn.core.space.inputs import InputSpace

COLUMN = "_space"

_PART = re.compile(r"s(\d{1,9})-(\d{1,9})-([\w=-]+)")
_PART_LENGTH = 2000  # far below the 32,767 characters that Excel keeps of a cell
_COPIES = 8  # of each part, so that rows can be deleted


def space_column(space: InputSpace, rows: int) -> dict[str, list[str]]:
    """The column for a table of so many rows. Plain switches need none."""
    if not space.constrained or not rows:
        return {}
    described = json.dumps(space.to_dict(), separators=(",", ":"))
    text = base64.urlsafe_b64encode(zlib.compress(described.encode())).decode()
    length = max(_PART_LENGTH, math.ceil(len(text) / rows))
    parts = [text[start : start + length] for start in range(0, len(text), length)]
    cells = [f"s{i}-{len(parts)}-{part}" for i, part in enumerate(parts, 1)] * _COPIES
    return {COLUMN: (cells + [""] * rows)[:rows]}


def stored_space(cells: Sequence[str], source: str) -> InputSpace | None:
    """The space in the column's cells, or None if they hold no part of one."""
    found = {int(m[1]): (int(m[2]), m[3]) for m in map(_PART.fullmatch, set(cells)) if m}
    if not found:
        return None
    try:
        text = "".join(found[i][1] for i in range(1, found[1][0] + 1))
        packed = base64.urlsafe_b64decode(text)
        described = json.loads(zlib.decompressobj().decompress(packed, MAX_FILE_BYTES))
        return InputSpace(described["inputs"], described["options"], described["require"])
    except (LookupError, TypeError, ValueError, AttributeError, zlib.error):
        raise InputError(
            f"{source}: the column {COLUMN}, which holds the options and constraints, is damaged. "
            "Copy it from the table as it was written, or delete it."
        ) from None
