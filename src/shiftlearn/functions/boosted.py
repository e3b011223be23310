"""Boosted trees and the XOR of two rules: what a fit returns when no short formula will do."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.core import wording
from shiftlearn.core.bits import Array, Bits, as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.core.jit import kernel
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.vote import checked_weights


def _checked_parts(parts: Sequence[BooleanFunction], d: int) -> list[BooleanFunction]:
    if not all(isinstance(part, BooleanFunction) and part.d == d for part in parts):
        raise InputError(f"the parts of a rule must be functions of {d} inputs")
    return list(parts)


class BoostedTrees(BooleanFunction):
    """True where the values of the leaves that a row reaches add up to `threshold` or more.

    A node is (signal, node if it is 0, node if it is 1) and leads to later nodes, or is a leaf,
    with zeros. The signals are the inputs and then the `features`.
    """

    kind = "boosted-trees"

    def __init__(
        self,
        d: int,
        features: Sequence[BooleanFunction],
        nodes: ArrayLike,
        values: ArrayLike,
        roots: ArrayLike,
        threshold: int,
    ) -> None:
        super().__init__(d)
        self.features = _checked_parts(features, d)
        self.nodes = as_indices(nodes, 2**31, "nodes").reshape(-1, 3)
        self.values, self.threshold = checked_weights(values, threshold, len(self.nodes))
        self.roots = as_indices(roots, len(self.nodes), "roots").ravel()
        splits = np.flatnonzero(self.nodes.any(axis=1))
        children = as_indices(self.nodes[splits, 1:], len(self.nodes), "a node's children")
        self._tested = as_indices(self.nodes[splits, 0], d + len(features), "a node's signals")
        if (children <= splits[:, None]).any():
            raise InputError("a node must lead to later nodes")

    def fields(self) -> dict[str, Any]:
        names = ("d", "features", "nodes", "values", "roots", "threshold")
        return {name: getattr(self, name) for name in names}

    def evaluate(self, x: Bits) -> Bits:
        signals = np.column_stack([x, *(feature.evaluate(x) for feature in self.features)])
        totals = _sum_leaves(np.ascontiguousarray(signals), self.nodes, self.values, self.roots)
        return (totals >= self.threshold).view(np.uint8)

    def reads(self) -> Array:
        tested = np.unique(self._tested)
        inner = [self.features[j - self.d].reads() for j in tested[tested >= self.d]]
        return np.unique(np.concatenate([tested[tested < self.d], *inner]))

    def wire(self, builder: NetlistBuilder) -> int:
        raise InputError(
            "boosted trees have no formula to export. To save the best readable rule instead, "
            "fit or learn again with --method auto:readable=1"
        )


@kernel
def _sum_leaves(signals: Bits, nodes: Array, values: Array, roots: Array) -> Array:
    totals = np.zeros(len(signals), dtype=np.int64)
    for r in range(len(signals)):
        for node in roots:
            while nodes[node, 1]:
                node = nodes[node, 1 + signals[r, nodes[node, 0]]]
            totals[r] += values[node]
    return totals


class Xor(BooleanFunction):
    """The XOR of other functions."""

    kind = "xor"

    def __init__(self, d: int, parts: Sequence[BooleanFunction]) -> None:
        super().__init__(d)
        self.parts = _checked_parts(parts, d)
        if not parts:
            raise InputError("an XOR needs at least one part")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "parts": self.parts}

    def evaluate(self, x: Bits) -> Bits:
        labels: Bits = np.bitwise_xor.reduce([part.evaluate(x) for part in self.parts])
        return labels

    def reads(self) -> Array:
        return np.unique(np.concatenate([part.reads() for part in self.parts]))

    def wire(self, builder: NetlistBuilder) -> int:
        return builder.parity(part.wire(builder) for part in self.parts)

    def formula(self) -> str | None:
        texts = [part.named(self.names).formula() for part in self.parts]
        return None if None in texts else wording.joined("XOR", filter(None, texts))
