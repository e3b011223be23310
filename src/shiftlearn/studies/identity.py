"""A run's id: a hash of everything that its result depends on, and of nothing else."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from shiftlearn.core import registry
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_memory
from shiftlearn.core.spec import Spec, all_arguments, parse_spec
from shiftlearn.io.files import read_bytes
from shiftlearn.io.shifts import is_shift_file, shift_terms
from shiftlearn.io.targets import file_spec, resolve_target
from shiftlearn.nets.engines import require_torch
from shiftlearn.theory.methods import make_learner
from shiftlearn.training.feeds import draw_shift
from shiftlearn.training.loop import memory_needed
from shiftlearn.training.runs import LearnRun, Run, TrainRun

# Raise one whenever a change alters what a run of that kind computes from the same fields.
ALGORITHM_VERSIONS = {TrainRun: 2, LearnRun: 1}


@dataclass(frozen=True)
class File:
    path: str
    digest: str


@dataclass(frozen=True)
class Job:
    id: str
    run: Run
    files: dict[str, File]  # by the path that the run's specs give


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def relocated(run: Run, move: Callable[[str], str]) -> Run:
    """The same run with every path in its specs passed through `move`."""
    movers = {"target": _moved_target, "shift": _moved_shift}
    return run.with_specs(
        lambda _, part, spec: movers[part](spec, move) if part in movers else spec
    )


def _moved_target(text: str, move: Callable[[str], str]) -> str:
    spec = file_spec(text)
    return text if spec is None else str(Spec(move(spec.name), spec.params))


def _moved_shift(text: str, move: Callable[[str], str]) -> str:
    if ".json" not in text.lower():
        return text
    terms = [(w, move(term) if is_shift_file(term) else term) for w, term in shift_terms(text)]
    return terms[0][1] if len(terms) == 1 else "+".join(f"{w!r}*{term}" for w, term in terms)


class Resolver:
    """Checks runs and gives them ids, looking at each distinct spec and file once."""

    def __init__(self, folder: Path) -> None:
        """A relative path is looked for in `folder`, and then in the working directory."""
        self._folder = folder
        self._file = cache(self._read_file)
        self._target = cache(self._resolve_target)
        self._shift = cache(self._resolve_shift)
        self._method = cache(self._resolve_method)

    def job(self, run: Run) -> Job:
        _, target, _ = _keyed("target", self._target, run.target)
        files: dict[str, File] = {}

        def canonical(key: str, part: str, spec: str) -> Any:
            if part == "learner":
                return _keyed(key, self._method, spec, run.target)
            if part == "target":
                form, _, used = self._target(spec)
            else:
                form, used = _keyed(key, self._shift, spec, run.target)
            files.update(used)
            return form

        settings = run.identity(canonical)
        if isinstance(run, TrainRun):
            require_memory(memory_needed(run, target.function.d), "this net, batch and train_size")
            run.check(target.function)
            if settings["engine"] == "torch":
                require_torch()
        identity = json.dumps([ALGORITHM_VERSIONS[type(run)], settings], sort_keys=True)
        return Job(content_digest(identity.encode())[:24], run, files)

    def _read_file(self, written: str) -> File:
        beside = self._folder / written
        path = beside if beside.exists() or not Path(written).exists() else Path(written)
        return File(str(path.absolute()), content_digest(read_bytes(path)))

    def _resolve_target(self, text: str) -> tuple[Any, Any, dict[str, File]]:
        target = resolve_target(_moved_target(text, lambda path: self._file(path).path))
        if (spec := file_spec(text)) is None:
            return _with_defaults(parse_spec(text), "target"), target, {}
        file = self._file(spec.name)
        return [file.digest, dict(spec.params)], target, {spec.name: file}

    def _resolve_shift(self, text: str, target: str) -> tuple[Any, dict[str, File]]:
        located = _moved_shift(text, lambda path: self._file(path).path)
        draw_shift(located, self._target(target)[1].function, seed=0)
        terms = shift_terms(text)
        files = {term: self._file(term) for _, term in terms if is_shift_file(term)}
        return [
            [w, files[term].digest if term in files else _with_defaults(parse_spec(term), "shift")]
            for w, term in terms
        ], files

    def _resolve_method(self, method: str, target: str) -> Any:
        return [parse_spec(method).name, repr(make_learner(method, self._target(target)[1].public))]


def _with_defaults(spec: Spec, kind: registry.Kind) -> Any:
    return [spec.name, all_arguments(registry.find(kind, spec.name), spec)]


def _keyed(key: str, resolve: Callable[..., Any], *values: Any) -> Any:
    try:
        return resolve(*values)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
