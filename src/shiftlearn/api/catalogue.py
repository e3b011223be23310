"""The names that specs can use."""

import inspect
from typing import Any

from shiftlearn.complexity.matrices import MATRICES
from shiftlearn.distributions.shifts import DEFAULT_SHIFT, SHIFTS
from shiftlearn.functions.families import FAMILIES
from shiftlearn.learners.registry import LEARNERS
from shiftlearn.spec import keys_of, load


def catalogue() -> dict[str, Any]:
    """Every target family, shift, method and sign matrix, with its keys and a line about it."""
    return {
        "targets": [_entry(name, load(place)) for name, place in FAMILIES.items()],
        "shifts": [_shift(name, load(place)) for name, place in SHIFTS.items()],
        "methods": [_method(name, load(place)) for name, place in LEARNERS.items()],
        "matrices": [_entry(name, load(place)) for name, place in MATRICES.items()],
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
