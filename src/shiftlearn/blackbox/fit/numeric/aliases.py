"""Effects that the rows cannot tell apart."""

import numpy as np

from shiftlearn.blackbox.fit.numeric.factors import Factors
from shiftlearn.functions.polynomial import monomials

_ALIAS_ROWS, _MOST_ALIASES = 512, 5


class Aliases:
    """Finds the inputs and pairs whose signs follow an effect's in every row."""

    def __init__(self, factors: Factors) -> None:
        self.factors = factors
        rows = factors.rows
        self.x = rows[:: max(len(rows) // _ALIAS_ROWS, 1)]
        self.columns: dict[bytes, list[int]] = {}
        for contrast in factors.contrasts:
            self.columns.setdefault(self._key([contrast.bit]), []).append(contrast.bit)

    def of(self, bits: list[int]) -> list[list[int]]:
        owner, rows = self.factors.owner, self.factors.rows
        near = [[j] for j in self.columns.get(self._key(bits), ())]
        for i in (contrast.bit for contrast in self.factors.contrasts):
            near += [
                [i, j] for j in self.columns.get(self._key([*bits, i]), ()) if owner[i] < owner[j]
            ]
        same = [a for a in near if a != bits and not np.ptp(monomials(rows, [[*bits, *a]]))]
        for group in self.factors.tied:
            if group[0] in bits:
                same += [[j if bit == group[0] else bit for bit in bits] for j in group[1:]]
        return sorted(same, key=len)[:_MOST_ALIASES]

    def _key(self, bits: list[int]) -> bytes:
        parity = np.bitwise_xor.reduce(self.x[:, bits], axis=1)
        return bytes((parity ^ parity[0]).tobytes())
