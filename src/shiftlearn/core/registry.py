"""Every part that a spec can name. Built-in parts and users' parts enter alike, by `register`."""

import importlib
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from shiftlearn.core.errors import InputError, suggest

Kind = Literal["target", "shift", "learner", "matrix"]
Factory = Callable[..., Any]
F = TypeVar("F", bound=Factory)

# Imported one at a time until a name turns up, so that a command loads little more than it uses.
_BUILT_IN_MODULES: dict[Kind, tuple[str, ...]] = {
    "target": ("functions.families", "functions.block_dnf", "functions.polynomial"),
    "shift": (
        "distributions.recipes",
        "distributions.theorems",
        "distributions.encoding",
        "distributions.clustered",
    ),
    "learner": ("blackbox.fit.methods", "theory.learners"),
    "matrix": ("theory.signrank.matrices",),
}
_PARTS: dict[Kind, dict[str, Factory]] = {kind: {} for kind in _BUILT_IN_MODULES}


def register(kind: Kind, name: str | None = None) -> Callable[[F], F]:
    """Give a function or a class a name that specs can use.

    The name is its own, with hyphens for underscores, unless `name` is given. Its keyword-only
    parameters become the keys of the spec.
    """
    if kind not in _PARTS:
        raise InputError(f"there is no kind of part '{kind}'. {suggest(str(kind), _PARTS)}")

    def add(factory: F) -> F:
        _PARTS[kind][name or factory.__name__.replace("_", "-")] = factory
        return factory

    return add


def find(kind: Kind, name: str) -> Factory:
    """The part of that name, or an error with the nearest names."""
    modules = list(_BUILT_IN_MODULES[kind])
    while name not in _PARTS[kind] and modules:
        importlib.import_module(f"shiftlearn.{modules.pop(0)}")
    if name not in _PARTS[kind]:
        word = "method" if kind == "learner" else kind  # as the flag calls it
        raise InputError(f"unknown {word} '{name}'. {suggest(name, parts(kind))}")
    return _PARTS[kind][name]


def parts(kind: Kind) -> dict[str, Factory]:
    """Every part of a kind, in the order of their names."""
    for module in _BUILT_IN_MODULES[kind]:
        importlib.import_module(f"shiftlearn.{module}")
    return dict(sorted(_PARTS[kind].items()))
