"""Study files: TOML grids of runs. A mistake is reported here, before any work starts."""

import itertools
import math
import tomllib
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, suggest
from shiftlearn.core.limits import require_range
from shiftlearn.io.files import read_bytes
from shiftlearn.studies.identity import Job, Resolver
from shiftlearn.training.runs import LearnRun, Run, TrainRun, hidden_widths, whole_numbers

PLOTS = ("curves", "samples", "final")
MAX_RUNS = 1_000_000

_NOT_CROSSED = ("also_test", "probe_fourier")
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}


@dataclass(frozen=True)
class Study:
    title: str
    titled: bool  # or else the title is the file's name
    jobs: list[Job]
    panels: list[dict[str, Any]]  # each has a title, a plot and the ids of its runs


def read_study(path: PathLike) -> Study:
    try:
        document = tomllib.loads(read_bytes(path).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}") from None
    for key in document.keys() - {"title", "grid"}:
        raise InputError(f"{path}: unknown key '{key}'. Options go under [grid] or [[grid]].")
    grids = document.get("grid")
    grids = [grids] if isinstance(grids, dict) else grids
    if not isinstance(grids, list) or not grids or not all(isinstance(g, dict) for g in grids):
        raise InputError(f"{path} needs a [grid] table, or several [[grid]] tables")
    resolver = Resolver(Path(path).parent)
    jobs: dict[str, Job] = {}
    panels: dict[tuple[str, str], list[str]] = {}
    for number, written in enumerate(grids, 1):
        grid = {key.replace("-", "_"): value for key, value in written.items()}
        try:
            title, plot = _checked("title", grid.pop("title", ""), str), grid.pop("plot", None)
            if plot not in (None, *PLOTS):
                raise InputError(f"plot cannot be {plot!r}. {suggest(str(plot), PLOTS)}")
            found = [resolver.job(run) for run in _expand(grid)]
        except InputError as error:
            raise InputError(f"{path}, grid {number}: {error}") from None
        jobs |= {job.id: job for job in found if job.id not in jobs}
        if plot:
            panels.setdefault((title, plot), []).extend(job.id for job in found)
    return Study(
        str(document.get("title", Path(path).stem)),
        "title" in document,
        list(jobs.values()),
        [{"title": title, "plot": plot, "runs": ids} for (title, plot), ids in panels.items()],
    )


def _expand(grid: dict[str, Any]) -> list[Run]:
    kind = LearnRun if "method" in grid else TrainRun
    hints = typing.get_type_hints(kind)
    seeds = _checked("seeds", grid.pop("seeds", 1), int)
    require_range("seeds", seeds, 1, MAX_RUNS)
    axes: dict[str, list[Any]] = {}
    for key, value in grid.items():
        if key not in hints:
            where = " in a grid with a method" if kind is LearnRun else ""
            known = [*hints, "seeds", "method", "title", "plot"]
            raise InputError(f"unknown key '{key}'{where}. {suggest(key, known)}")
        values = value if isinstance(value, list) else [value]
        if key in _NOT_CROSSED:
            axes[key] = [tuple(_checked(key, item, hints[key]) for item in values)]
        elif not values:
            raise InputError(f"{key} is an empty list, which leaves no runs")
        else:
            axes[key] = [_checked(key, item, hints[key]) for item in values]
    if "target" not in axes:
        raise InputError('the key target is missing. Add, say, target = "parity:d=50,k=25"')
    count = seeds * math.prod(map(len, axes.values()))
    require_range("the number of runs", count, 1, MAX_RUNS)
    starts = axes.pop("seed", [0])
    axes["seed"] = [start + offset for start in starts for offset in range(seeds)]
    return [kind(**dict(zip(axes, row, strict=True))) for row in itertools.product(*axes.values())]


def _checked(key: str, value: Any, hint: Any) -> Any:
    if key == "net":
        return hidden_widths(value)
    if key == "probe_fourier":
        return whole_numbers(value, key, least=0)
    kind = next((k for k in typing.get_args(hint) or (hint,) if k in _KINDS), str)
    if kind is float and type(value) is int:
        return float(value)
    if kind is int and type(value) is float and value.is_integer():
        return int(value)  # as in steps = 1e6
    if type(value) is not kind:
        raise InputError(f"{key} must be {_KINDS[kind]}, not {value!r}")
    return value
