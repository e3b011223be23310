"""Fixed flags, one-of groups and implications, and the map from free bits to rows that obey them.

Rows are built by choices, never by rejection, so the inputs that no constraint names keep the
structure of the design. A literal is twice an input's position, plus 1 where the input is off.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import InputError, suggest

_SPARE_BITS = 6  # keeps the members of a group within 2% of equally likely
_REDRAWS = 200
_UNSET = 2


class Constraints:
    """An implication is a pair of names, either of which may start with ! for "is off"."""

    def __init__(
        self,
        names: Sequence[str],
        fixed: Mapping[str, int] | None = None,
        one_of: Sequence[Sequence[str]] = (),
        implies: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.names = tuple(names)
        self._positions = {name: i for i, name in enumerate(names)}
        self._edges: dict[int, set[int]] = defaultdict(set)
        self._groups = [self._group(group) for group in one_of]
        for cause, effect in implies:
            self._imply(self._literal(cause), self._literal(effect))
        for name, value in (fixed or {}).items():
            if value not in (0, 1):
                raise InputError(f"--fix {name} must be 0 or 1, not {value!r}")
            literal = 2 * self._position(name, "--fix") + 1 - int(value)
            self._imply(literal ^ 1, literal)
        self.inputs = np.array(sorted({literal >> 1 for literal in self._edges}), dtype=np.int64)
        self._effects = {
            2 * i + off: self._follow(2 * i + off) for i in self.inputs for off in (0, 1)
        }
        for i in self.inputs:
            if self._effects[2 * i] is None and self._effects[2 * i + 1] is None:
                raise InputError(
                    f"the constraints contradict each other: '{names[i]}' can be neither on nor "
                    "off. Remove one that names it."
                )
        self._widths = [len(group).bit_length() + _SPARE_BITS for group in self._groups]
        self.free_bits = len(names) + sum(self._widths)

    def _position(self, name: str, flag: str) -> int:
        if name not in self._positions:
            raise InputError(
                f"{flag} names '{name}', which is no input. {suggest(name, self.names)}"
            )
        return self._positions[name]

    def _literal(self, text: str) -> int:
        off = text.startswith("!") and text not in self._positions
        return 2 * self._position(text[off:], "--implies") + off

    def _imply(self, cause: int, effect: int) -> None:
        self._edges[cause].add(effect)
        self._edges[effect ^ 1].add(cause ^ 1)

    def _group(self, members: Sequence[str]) -> Array:
        if isinstance(members, str) or len(set(members)) != len(members) or len(members) < 2:
            raise InputError(f"--one-of needs two or more different names, not {members!r}")
        group = [self._position(name, "--one-of") for name in members]
        for i, j in permutations(group, 2):
            self._imply(2 * i, 2 * j + 1)
        return np.array(group)

    def _follow(self, literal: int) -> tuple[Array, Array] | None:
        """The constrained columns that a literal decides and their values, unless it is absurd."""
        reached, frontier = {literal}, {literal}
        while frontier := set().union(*(self._edges.get(k, ()) for k in frontier)) - reached:
            reached |= frontier
        if any(k ^ 1 in reached for k in reached):
            return None
        literals = np.array(sorted(reached))
        return np.searchsorted(self.inputs, literals >> 1), 1 - (literals & 1)

    def lift(self, rows: Bits) -> Bits:
        """Free bits from which `apply` gives back any of `rows` that obey the constraints."""
        parts = [rows]
        for group, width in zip(self._groups, self._widths, strict=True):
            middle = ((rows[:, group].argmax(axis=1) + 0.5) / len(group) * 2**width).astype(int)
            parts.append((middle[:, None] >> np.arange(width) & 1).astype(np.uint8))
        return np.hstack(parts)

    def apply(self, free: Bits, rng: Rng) -> Bits:
        """A valid row for each row of `free_bits` bits. Equal rows give equal rows."""
        x = np.ascontiguousarray(free[:, : len(self.names)])
        if not len(self.inputs):
            return x
        wishes, turns = x[:, self.inputs], free[:, len(self.names) :].copy()
        pending = np.arange(len(x))
        for _ in range(_REDRAWS):
            state, stuck = self._decide(wishes[pending], turns[pending])
            x[np.ix_(pending, self.inputs)] = state
            if not len(pending := pending[stuck]):
                return x
            turns[pending] ^= rng.integers(2, size=turns.shape[1], dtype=np.uint8)
        raise InputError(
            "the constraints leave no member for some --one-of group, or almost never do. "
            "Remove one that rules its members out."
        )

    def _decide(self, wishes: Bits, turns: Bits) -> tuple[Bits, Array]:
        """The constrained columns, and the rows where some group was left with no member."""
        state = np.full(wishes.shape, _UNSET, dtype=np.uint8)
        stuck = np.zeros(len(state), dtype=bool)

        def choose(rows: Array, literal: int) -> None:
            if (effects := self._effects[literal]) is not None:
                state[np.ix_(rows, effects[0])] = effects[1]

        for literal, effects in self._effects.items():
            if effects is None:
                choose(~stuck, literal ^ 1)
        for group, width, end in zip(
            self._groups, self._widths, np.cumsum(self._widths), strict=True
        ):
            share = turns[:, end - width : end] @ 2.0 ** np.arange(-width, 0)
            open_so_far = np.cumsum(state[:, np.searchsorted(self.inputs, group)] != 0, axis=1)
            stuck |= open_so_far[:, -1] == 0
            pick = (open_so_far > (share * open_so_far[:, -1])[:, None]).argmax(axis=1)
            for member, i in enumerate(group):
                choose((pick == member) & ~stuck, 2 * i)
        # A flag that others need is decided first, or it would nearly always be on.
        reach = [len((self._effects[2 * i] or ((),))[0]) for i in self.inputs]
        for column in np.argsort(reach, kind="stable"):
            for value in (0, 1):
                rows = (state[:, column] == _UNSET) & (wishes[:, column] == value)
                choose(rows, 2 * self.inputs[column] + 1 - value)
        return state, stuck
