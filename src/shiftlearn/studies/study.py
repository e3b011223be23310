"""Study files: TOML grids of runs. A mistake is reported here, before any work starts."""

import itertools
import math
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, suggest
from shiftlearn.core.limits import require_range
from shiftlearn.io.files import read_text
from shiftlearn.studies.identity import Job, Resolver
from shiftlearn.training.runs import LearnRun, Run, TrainRun
from shiftlearn.training.settings import Option

PLOTS = ("curves", "samples", "final")
MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Study:
    title: str
    titled: bool  # or else the title is the file's name
    jobs: list[Job]
    panels: list[dict[str, Any]]  # each has a title, a plot and the ids of its runs


def read_study(path: PathLike) -> Study:
    try:
        document = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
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
            title, plot = Option().checked("title", grid.pop("title", "")), grid.pop("plot", None)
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
    seeds = Option(kind=int).checked("seeds", grid.pop("seeds", 1))
    require_range("seeds", seeds, 1, MAX_RUNS)
    axes: dict[str, list[Any]] = {}
    for key, value in grid.items():
        if key not in kind.options:
            where = " in a grid with a method" if kind is LearnRun else ""
            known = [*kind.options, "seeds", "method", "title", "plot"]
            raise InputError(f"unknown key '{key}'{where}. {suggest(key, known)}")
        values = value if isinstance(value, list) else [value]
        if kind.options[key].listed:
            axes[key] = [tuple(kind.options[key].checked(key, item) for item in values)]
        elif not values:
            raise InputError(f"{key} is an empty list, which leaves no runs")
        else:
            axes[key] = [kind.options[key].checked(key, item) for item in values]
    if "target" not in axes:
        raise InputError('the key target is missing. Add, say, target = "parity:d=50,k=25"')
    count = seeds * math.prod(map(len, axes.values()))
    require_range("the number of runs", count, 1, MAX_RUNS)
    starts = axes.pop("seed", [0])
    axes["seed"] = [start + offset for start in starts for offset in range(seeds)]
    return [kind(**dict(zip(axes, row, strict=True))) for row in itertools.product(*axes.values())]
