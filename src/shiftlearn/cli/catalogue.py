"""The names that specs can use."""

import inspect
from typing import Any

from shiftlearn.core import registry
from shiftlearn.core.spec import keys_of
from shiftlearn.distributions.shifts import DEFAULT_SHIFT


def catalogue() -> dict[str, Any]:
    """Every target family, shift, method and sign matrix, with its keys and a line about it."""
    return {
        "targets": [_entry(*part) for part in registry.parts("target").items()],
        "shifts": [_shift(*part) for part in registry.parts("shift").items()],
        "methods": [_method(*part) for part in registry.parts("learner").items()],
        "matrices": [_entry(*part) for part in registry.parts("matrix").items()],
        "default_shift": DEFAULT_SHIFT,
    }


def _entry(name: str, factory: Any) -> dict[str, Any]:
    keys = keys_of(factory)
    return {
        "name": name,
        "required": [key for key, p in keys.items() if p.default is p.empty],
        "optional": [key for key, p in keys.items() if p.default is not p.empty],
        "about": " ".join((inspect.getdoc(factory) or "").partition("\n\n")[0].split()),
    }


def _shift(name: str, recipe: Any) -> dict[str, Any]:
    takes = inspect.signature(recipe).parameters
    kind = "target-dependent" if "target" in takes else "randomised" if "rng" in takes else "fixed"
    return _entry(name, recipe) | {"kind": kind}


def _method(name: str, learner: Any) -> dict[str, Any]:
    return _entry(name, learner) | {"access": str(learner.framework), "source": learner.source}
