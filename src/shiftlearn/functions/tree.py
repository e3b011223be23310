"""Decision trees, whose leaves are constants or parities."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from shiftlearn.core import wording
from shiftlearn.core.bits import as_indices
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.parity import Parity

_READABLE_LENGTH = 100_000


class DecisionTree(BooleanFunction):
    """Nodes are numbered leaves first, then splits, and the last node is the root.

    A split is (input, node if it is 0, node if it is 1), and refers only to earlier nodes.
    """

    kind = "tree"

    def __init__(self, d: int, leaves: Sequence[Parity], splits: ArrayLike) -> None:
        super().__init__(d)
        self.leaves = list(leaves)
        if not leaves or not all(isinstance(leaf, Parity) and leaf.d == d for leaf in leaves):
            raise InputError(f"a tree needs leaves that are constants or parities of {d} inputs")
        self.splits = as_indices(splits, 2**31, "splits").reshape(-1, 3)
        for node, (tested, low, high) in enumerate(self.splits.tolist(), len(leaves)):
            if tested >= d or max(low, high) >= node:
                raise InputError("a split must test an input and lead to earlier nodes")

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "leaves": self.leaves, "splits": self.splits}

    def wire(self, builder: NetlistBuilder) -> int:
        nodes = [leaf.wire(builder) for leaf in self.leaves]
        for tested, low, high in self.splits.tolist():
            nodes.append(builder.mux(builder.input(tested), nodes[low], nodes[high]))
        return nodes[-1]

    def formula(self) -> str | None:
        texts = [wording.parity(self.names, leaf.inputs, leaf.negate) for leaf in self.leaves]
        for tested, low, high in self.splits.tolist():
            if len(texts[low]) + len(texts[high]) > _READABLE_LENGTH:
                return None
            texts.append(
                texts[low]
                if texts[low] == texts[high]
                else f"IF {wording.variable(self.names[tested])} "
                f"THEN {wording.grouped(texts[high])} ELSE {wording.grouped(texts[low])}"
            )
        return texts[-1]
