"""An OR of ANDs."""

from collections.abc import Sequence
from typing import Any

from shiftlearn.core import wording
from shiftlearn.core.bits import as_bits
from shiftlearn.functions.base import BooleanFunction, distinct_inputs
from shiftlearn.functions.builder import NetlistBuilder

Term = Sequence[tuple[int, int]]


def checked_term(term: Term, d: int) -> list[tuple[int, int]]:
    """Sorted pairs of an input and the value that it must have."""
    inputs = distinct_inputs([i for i, _ in term], d).tolist()
    return sorted(zip(inputs, as_bits([value for _, value in term]).tolist(), strict=True))


def wire_term(builder: NetlistBuilder, term: Term) -> int:
    return builder.all_of(builder.input(i) ^ (1 - value) for i, value in term)


class Dnf(BooleanFunction):
    """True where some term holds. An empty term always holds."""

    kind = "dnf"

    def __init__(self, d: int, terms: Sequence[Term]) -> None:
        super().__init__(d)
        self.terms = [checked_term(term, d) for term in terms]

    def fields(self) -> dict[str, Any]:
        return {"d": self.d, "terms": self.terms}

    def wire(self, builder: NetlistBuilder) -> int:
        return builder.any_of(wire_term(builder, term) for term in self.terms)

    def formula(self) -> str:
        if self.options:
            return wording.joined("OR", (" AND ".join(t) or "TRUE" for t in self._with_options()))
        return wording.joined("OR", (wording.conjunction(self.names, t) for t in self.terms))

    def _with_options(self) -> list[list[str]]:
        """The terms' parts. Terms that differ only in the values of one option become one."""
        literals = wording.Literals(self.options)
        pending = [
            literals.merged("AND", (literals.of(self.names[i], bit) for i, bit in term))
            for term in self.terms
        ]
        terms: list[list[str]] = []
        while pending:
            term = pending.pop(0)
            for other in terms:
                differing = set(term) ^ set(other)
                both = literals.merged("OR", differing)
                if len(term) == len(other) and (len(differing), len(both)) == (2, 1):
                    terms.remove(other)
                    pending.insert(0, [both[0] if part in differing else part for part in other])
                    break
            else:
                terms.append(term)
        return terms
