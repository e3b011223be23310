"""Making a design's rows obey an input space, while the other inputs keep its structure."""

from collections.abc import Mapping, Sequence

import numpy as np

from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.errors import InputError
from shiftlearn.core.space.conditions import one_of_text, quoted
from shiftlearn.core.space.inputs import InputSpace


def as_requirements(
    names: Sequence[str],
    fixed: Mapping[str, int],
    one_of: Sequence[Sequence[str]],
    implies: Sequence[tuple[str, str]],
) -> list[str]:
    """The expressions for which `--fix`, `--one-of` and `--implies` are short."""
    known = set(names)

    def literal(text: str) -> str:
        return f"!{quoted(text[1:])}" if text[:1] == "!" and text not in known else quoted(text)

    for name, value in fixed.items():
        if value not in (0, 1):
            raise InputError(f"--fix {name} must be 0 or 1, not {value!r}")
    for members in one_of:
        if isinstance(members, str) or len(set(members)) < max(2, len(members)):
            raise InputError(f"--one-of needs two or more different names, not {members!r}")
    return [
        *("!" * (not value) + quoted(name) for name, value in fixed.items()),
        *map(one_of_text, one_of),
        *(f"{literal(cause)} => {literal(effect)}" for cause, effect in implies),
    ]


def within_space(batch: Batch, space: InputSpace, rng: Rng) -> Batch:
    """Rows near a centre are repaired. In other designs, constrained inputs are drawn afresh."""
    x = batch.x.copy()
    if (batch.roles == Role.NEAR).any():
        # The copies of an audit row must stay alike.
        _, firsts, copies = np.unique(_draws(batch, x), return_index=True, return_inverse=True)
        return Batch(space.repair(x[firsts], rng)[copies], batch.roles, batch.places)
    for group in space.groups:
        draws = _draws(batch, x[:, group.inputs])
        x[:, group.inputs] = group.sample(int(draws.max()) + 1, rng)[draws]
    return Batch(x, batch.roles, batch.places)


def _draws(batch: Batch, bits: Bits) -> Array:
    """Numbers the rows. Copies share a number, as do steps of a walk that leave `bits` alone."""
    chain, step, point = batch.places.T
    audit = batch.roles == Role.AUDIT
    order = np.lexsort((step, np.where(audit, 0, point), chain, batch.roles))
    places, roles, bits = np.diff(batch.places[order], axis=0), batch.roles[order], bits[order]
    stays = (roles[1:] == Role.WALK) & (places == (0, 1, 0)).all(axis=1)
    stays &= (bits[1:] == bits[:-1]).all(axis=1)
    stays |= (roles[1:] == Role.AUDIT) & (places[:, 1] == 0)
    stays &= roles[1:] == roles[:-1]
    return np.concatenate([[0], np.cumsum(~stays)])[np.argsort(order)]
