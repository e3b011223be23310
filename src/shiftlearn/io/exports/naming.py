"""Distinct names that a format can hold, as near to the user's as it allows."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from shiftlearn.functions.netlist import Netlist


@dataclass(frozen=True)
class Names:
    inputs: list[str]
    outputs: list[str]
    gate_prefix: str  # no port is this followed by a number

    def renamed(self, netlist: Netlist) -> dict[str, str]:
        old, new = netlist.input_names + netlist.output_names, self.inputs + self.outputs
        return {before: after for before, after in zip(old, new, strict=True) if before != after}


def port_names(
    netlist: Netlist,
    legal: Callable[[str], str],
    *,
    pass_through: bool = False,
    reserved: Iterable[str] = (),
) -> Names:
    """With `pass_through`, an output that is just the input of the same name keeps that name."""
    literals = {name: 2 * (i + 1) for i, name in reversed(list(enumerate(netlist.input_names)))}
    passed: dict[int, int] = {}
    for j, (name, literal) in enumerate(zip(netlist.output_names, netlist.outputs, strict=True)):
        if pass_through and literals.pop(name, None) == literal:
            passed[j] = literal // 2 - 1
    own = [name for j, name in enumerate(netlist.output_names) if j not in passed]
    names = _distinct([*netlist.input_names, *own], legal, set(reserved))
    rest = iter(names[netlist.d :])
    outputs = [names[passed[j]] if j in passed else next(rest) for j in range(len(netlist.outputs))]
    prefix, stems = "n", {name.rstrip("0123456789") for name in names}
    while prefix in stems:
        prefix += "_"
    return Names(names[: netlist.d], outputs, prefix)


def _distinct(wanted: Sequence[str], legal: Callable[[str], str], taken: set[str]) -> list[str]:
    names = [legal(name) for name in wanted]
    copies: dict[str, int] = {}
    # Names that needed no change choose first.
    for i in sorted(range(len(names)), key=lambda i: names[i] != wanted[i]):
        stem = names[i]
        while names[i] in taken:
            copies[stem] = copies.get(stem, 1) + 1
            names[i] = f"{stem}_{copies[stem]}"
        taken.add(names[i])
    return names
