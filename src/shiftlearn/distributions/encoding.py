"""Distributions that spell out the target itself (Lemmas B.1 and B.2), and their decoders."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftlearn.core.bits import Bits, cells
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.primitives import Finite
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.codes import Atoms, binary, shortest_code

Encoding = Literal["atoms", "frequencies"]

_CHECKSUM_BITS = 32

# By Chernoff's bound, a count of mean 3 falls to 2.5, or one of mean 2 rises to it, with chance at
# most e^-this.
_CROSSING = 2.5 * math.log(2.5 / 3) + 0.5


@dataclass(frozen=True)
class AtomChannel:
    """Uniform over rows that each hold an address and a part of the string."""

    d: int
    length: int

    @staticmethod
    def fits(d: int, length: int) -> bool:
        return Atoms.fit(d, length)

    def samples(self, failure: float) -> int:
        count = Atoms(self.d, self.length).count
        return math.ceil(count * math.log(count / failure))

    def send(self, string: Bits) -> Distribution:
        return Finite(Atoms(self.d, self.length).rows(string))

    def receive(self, chunks: Iterable[Bits]) -> Bits | None:
        """The string, or None if some address never came."""
        atoms = Atoms(self.d, self.length)
        parts = np.zeros((atoms.count, atoms.payload_bits), dtype=np.uint8)
        seen = np.zeros(atoms.count, dtype=bool)
        for x in chunks:
            addresses, payloads = atoms.split(x)
            parts[addresses], seen[addresses] = payloads, True
        return parts.reshape(-1)[: self.length] if seen.all() else None


@dataclass(frozen=True)
class FrequencyChannel:
    """Of r bits, bit i gives the row numbered i + 1 the mass 2/(5r) or 3/(5r). Row 0 has the rest.

    A misread frequency leaves no trace by itself, so a CRC-32 follows the string.
    """

    d: int
    length: int

    def __post_init__(self) -> None:
        if not self.fits(self.d, self.length):
            raise InputError(
                f"{self._bits:,} bits need a row each, and there are only {(1 << self.d) - 1:,} "
                f"of {self.d} bits to spare. Use a smaller model or more inputs."
            )

    @staticmethod
    def fits(d: int, length: int) -> bool:
        return length + _CHECKSUM_BITS < 1 << d

    @property
    def _bits(self) -> int:
        return self.length + _CHECKSUM_BITS

    def samples(self, failure: float) -> int:
        return math.ceil(5 * self._bits * math.log(self._bits / failure) / _CROSSING)

    def send(self, string: Bits) -> Distribution:
        require_memory(self._bits * (self.d + 300), "a row for each bit of the model")
        masses = (2 + np.concatenate([string, _checksum(string)])) / (5 * self._bits)
        rows = binary(np.arange(self._bits + 1), self._bits.bit_length())
        rows = np.pad(rows, ((0, 0), (0, self.d - rows.shape[1])))
        return Finite(rows, np.concatenate([[1 - masses.sum()], masses]))

    def receive(self, chunks: Iterable[Bits]) -> Bits | None:
        """The string, or None if its checksum is wrong."""
        counts = np.zeros(self._bits + 1, dtype=np.int64)
        for x in chunks:
            np.add.at(counts, cells(x[:, : self._bits.bit_length()]), 1)
        bits = (counts[1:] > 2.5 / (5 * self._bits) * counts.sum()).view(np.uint8)
        string, checksum = bits[: self.length], bits[self.length :]
        return string if np.array_equal(checksum, _checksum(string)) else None


CHANNELS: dict[Encoding, type[AtomChannel | FrequencyChannel]] = {
    "atoms": AtomChannel,
    "frequencies": FrequencyChannel,
}


@register("shift")
def encoded(target: BooleanFunction, *, encoding: Encoding = "atoms") -> Distribution:
    """The target's own gates or weights, written into the rows: the shift of Theorem 3.2."""
    try:
        code = shortest_code(target)
        string = code.write(target)
    except InputError as error:
        raise InputError(f"the target cannot be encoded: {error}") from None
    return CHANNELS[encoding](target.d, code.length).send(string)


def _checksum(string: Bits) -> Bits:
    return binary(zlib.crc32(string.tobytes()), _CHECKSUM_BITS)
