"""A column for each key of a run's specs: `target.d`, `shift.rho`, `model.width`."""

from contextlib import suppress
from functools import lru_cache
from typing import Any, cast

from shiftlearn.core import registry
from shiftlearn.core.errors import InputError
from shiftlearn.core.spec import Spec, all_arguments, parse_spec, written_values
from shiftlearn.io.shifts import is_shift_file, shift_terms
from shiftlearn.io.targets import file_spec
from shiftlearn.training.runs import LearnRun, TrainRun

_PARTS = {
    name: option.part
    for name, option in (TrainRun.options | LearnRun.options).items()
    if option.part not in (None, "file") and not option.listed
}
_FLAGS = ("momentum", "weight_decay")


def spec_columns(record: dict[str, Any]) -> dict[str, Any]:
    """Each spec's name and keys, with the defaults. A mixture or an object has only a name."""
    columns: dict[str, Any] = {}
    for setting, part in _PARTS.items():
        if isinstance(text := record.get(setting), str):
            spec = _parsed(part, text)
            # A learner's defaults may give way to its target's keys, so only its own are shown.
            known = part != "learner" and registry.get(cast(registry.Kind, part), spec.name)
            keys = _values(known or None, spec.name, tuple(spec.params.items()))
            if part == "optimizer":  # which takes these from the flags too
                keys = keys | {
                    k: record[k] for k in _FLAGS if k in keys and record.get(k) is not None
                }
            columns |= {f"{setting}.{key}": v for key, v in ({"name": spec.name} | keys).items()}
    return columns


@lru_cache(maxsize=4096)
def _parsed(part: str, text: str) -> Spec:
    with suppress(InputError):
        if part == "target":
            return file_spec(text) or parse_spec(text)
        if part != "shift" or not (is_shift_file(text) or len(shift_terms(text)) > 1):
            return parse_spec(text)
    return Spec(text)


@lru_cache(maxsize=4096)
def _values(
    factory: registry.Factory | None, name: str, params: tuple[tuple[str, str], ...]
) -> dict[str, Any]:
    values = written_values(spec := Spec(name, dict(params)))
    if factory:
        with suppress(InputError):  # a stored run's plug-in may have had other keys
            values = all_arguments(factory, spec)
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}
