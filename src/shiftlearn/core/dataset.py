"""Labelled rows in memory: what files, frames and arrays become at the edge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.space.inputs import InputSpace


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows of bits with their labels, which may be bits or numbers, one to a row or several."""

    space: InputSpace
    x: Bits  # (n, d), with 0 in a cell that has no value
    y: Array  # (n, outputs) floats, with NaN where a row has no label
    outputs: tuple[str, ...] = ("label",)
    missing: Array | None = None  # like x, true where a cell has no value
    # A design's own columns, which give each row's role. Empty for any other rows.
    bookkeeping: Mapping[str, Sequence[str]] = field(default_factory=dict)
    source: str = "the data"  # what messages call it
    lines: Array | None = None  # where messages say that each row is
    coding: tuple[str, ...] = ()  # how the user's words became bits, to be shown
