"""Rows near a few anchors, in a form that reads well in a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory, require_range
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, uniform


class Anchored(Mixture):
    """A `share` of the rows take a random anchor and flip its bit i with chance `flips[i]`.

    The other rows are uniform. An anchor is a text of 0s and 1s.
    """

    kind = "anchored"

    def __init__(self, share: float, flips: ArrayLike, anchors: Sequence[str]) -> None:
        require_range("share", share, 0, 1)
        self.share, self.flips, self.anchors = share, Product(flips).p, list(anchors)
        d = len(self.flips)
        if not self.anchors or any(len(text) != d or text.strip("01") for text in self.anchors):
            raise InputError(f"there must be anchors, each a text of {d} 0s and 1s")
        require_memory(40 * d * len(self.anchors), "the anchors")
        points = np.frombuffer("".join(self.anchors).encode(), np.uint8).reshape(-1, d) & 1
        near = Mixture([Product(row) for row in np.abs(points - self.flips)])
        super().__init__([uniform(d), near], [1 - share, share])

    def fields(self) -> dict[str, Any]:
        return {"share": self.share, "flips": self.flips, "anchors": self.anchors}
