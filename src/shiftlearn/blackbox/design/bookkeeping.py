"""The columns by which a design's rows describe themselves, so that `fit` needs nothing else.

`_batch` is the format's version, the method and a tag of the batch. `_id` numbers its rows.
`_role` is a row's part and place in the design. `_check` is a checksum of those and the inputs.
"""

import re
import zlib
from dataclasses import dataclass

import numpy as np

from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.core.bits import Array
from shiftlearn.core.dataset import Dataset
from shiftlearn.core.errors import InputError, notice
from shiftlearn.io.tables.checksums import COLUMNS, checks, row_ids

VERSION = 1

_ROLE = re.compile(r"(free|near)|(walk|audit)-(\d{1,9})-(\d{1,9})-(\d{1,9})")
_BATCH = re.compile(r"v(\d{1,9})-([a-z]+)-\w+")


def describe(batch: Batch, method: str) -> dict[str, list[str]]:
    """The bookkeeping columns of a new design."""
    tag = f"v{VERSION}-{method}-{zlib.crc32(np.packbits(batch.x).tobytes()):08x}"
    words = [role.name.lower() for role in Role]
    roles = [
        f"{words[role]}-{chain}-{step}-{point}" if role in (Role.WALK, Role.AUDIT) else words[role]
        for role, (chain, step, point) in zip(
            batch.roles.tolist(), batch.places.tolist(), strict=True
        )
    ]
    ids, tags = [str(i) for i in range(len(roles))], [tag] * len(roles)
    cells = {"_id": ids, "_batch": tags, "_role": roles}
    return cells | {"_check": checks(batch.x, cells)}


@dataclass(frozen=True, eq=False)
class Recovered:
    """The rows of one or more designs, in an order that does not depend on their files'."""

    order: Array  # positions in the dataset's rows
    roles: Array
    places: Array
    methods: frozenset[str]


def is_design(table: Dataset) -> bool:
    present = [column for column in COLUMNS if column in table.bookkeeping]
    if "_batch" in present and "_role" in present and len(present) < len(COLUMNS):
        lost = " and ".join(column for column in COLUMNS if column not in present)
        raise InputError(f"{table.source} is a design that has lost its column {lost}. Restore it.")
    return len(present) == len(COLUMNS)


def verified(table: Dataset) -> Dataset:
    """Refuse a design whose rows are not as `design` wrote them. Any other table passes."""
    if not is_design(table):
        return table
    tags, roles, written = (table.bookkeeping[name] for name in COLUMNS[1:])
    for tag in set(tags):
        if (match := _BATCH.fullmatch(tag)) and int(match[1]) > VERSION:
            raise InputError(
                f"{table.source} is a design of format version {match[1]}, and this shiftlearn "
                f"reads up to {VERSION}. Upgrade shiftlearn."
            )
    expected = checks(table.x, table.bookkeeping)
    edited = [
        row
        for row, check in enumerate(written)
        if check != expected[row]
        or not (_ROLE.fullmatch(roles[row]) and _BATCH.fullmatch(tags[row]))
    ]
    plain = "To fit it as a plain table, delete the columns that start with _."
    if table.additions:
        plain = f"An input that stands after _check must move back to its place. {plain}"
    if len(edited) > max(1, 0.9 * len(written)):
        raise InputError(
            f"{table.source}: the inputs were edited, since almost no row matches its _check. Undo "
            f"any move or removal of a column, and --ignore any that was added. {plain}"
        )
    if edited:
        more = f" and {len(edited) - 1:,} more" if len(edited) > 1 else ""
        raise InputError(
            f"{table.source}, line {table.lines[edited[0]]}{more}: the inputs were edited after "
            f"the design was made, and no longer match _check. Restore or delete those rows, or "
            f"--ignore any column that was added. {plain}"
        )
    return table


def recover(data: Dataset, usable: Array) -> Recovered:
    """Locate the `usable` rows in their verified designs. Any other rows are independent."""
    keyed: dict[tuple[str, str, int], tuple[int, str]] = {}
    columns, ids = data.bookkeeping, row_ids(data.bookkeeping) if is_design(data) else []
    for row in np.flatnonzero(usable).tolist():
        if ids and ids[row]:
            keyed.setdefault((columns["_batch"][row], ids[row], 0), (row, columns["_role"][row]))
        else:
            keyed["", "", row] = row, "free"
    repeats = int(usable.sum()) - len(keyed)
    if repeats:
        notice(f"{repeats:,} rows appear more than once, and only the first of each is used")
    order, roles, places = [], [], []
    chains: dict[tuple[str, str, str], int] = {}
    for key in sorted(keyed):
        row, text = keyed[key]
        word, *numbers = text.split("-")
        order.append(row)
        roles.append(Role[word.upper()])
        chain = chains.setdefault((key[0], word, numbers[0]), len(chains)) if numbers else 0
        places.append((chain, int(numbers[1]), int(numbers[2])) if numbers else (0, 0, 0))
    methods = frozenset(tag.split("-")[1] for tag in {key[0] for key in keyed} if tag)
    return Recovered(np.array(order), np.array(roles), np.array(places, dtype=np.int64), methods)
