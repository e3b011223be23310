"""The runs behind Table 1. Its plan is a file in `studies`, and each cell is a list of runs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shiftlearn.core.cores import job_count
from shiftlearn.core.errors import InputError
from shiftlearn.core.progress import Report
from shiftlearn.io.saved import load_notes, save_distribution
from shiftlearn.io.store import Store
from shiftlearn.io.targets import resolve_target
from shiftlearn.plots.table_one import CELL, LEARNERS, SEARCHED, SHIFTS, TITLE
from shiftlearn.studies.planning import Planner
from shiftlearn.studies.scheduling import SweepResult, run_sweep
from shiftlearn.training.identity import Job, Resolver
from shiftlearn.training.runs import LearnRun, Run, TrainRun
from shiftlearn.training.search.procedure import SEARCH_VERSION, run_search

_FIRST_TARGET_SEED = 101
_PAPERS_SHIFTS = ("low-weight", "random-bias")
# Other columns are named by their spec. A searched cell's runs get theirs from `_with_found_shift`.
_SPECS = {"deterministic": "mirrored:pairs=1", SEARCHED: "uniform"}


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    target: str  # as the table shows it: without a seed or a folder
    runs: list[Run]
    real: bool = False
    search_budget: int = 0  # if not 0, the runs' shifts are still to be found


def run_table(
    plan: dict[str, Any],
    circuits: Path | None,
    store: Store,
    processes: int | None,
    scheduler: str | None,
    report: Report | None,
) -> SweepResult:
    """Run the fixed shifts and the learners, then the searches, then the shifts that they found."""
    resolver = Planner(store.folder)
    cells = [*member_cells(plan), *(circuit_cells(plan, circuits) if circuits else ())]
    panels: list[dict[str, Any]] = []
    jobs: dict[str, Job] = {}

    def add(cell: Cell, **notes: Any) -> None:
        found = [resolver.job(run) for run in cell.runs]
        jobs.update((job.id, job) for job in found)
        place = {"title": cell.row, "column": cell.column, "target": cell.target, "real": cell.real}
        panels.append(place | notes | {"plot": CELL, "runs": [job.id for job in found]})

    def sweep() -> SweepResult:
        store.save_study(TITLE, panels)
        return run_sweep(list(jobs.values()), store, processes, scheduler, report)

    for cell in cells:
        if not cell.search_budget:
            add(cell)
    first = sweep()
    searched = [cell for cell in cells if cell.search_budget]
    for number, cell in enumerate(searched):

        def tell(*_: object, done: int = number, name: str = cell.row) -> None:
            if report:
                report(done, len(searched), f"searching for a shift: {name}")

        networks = (run for run in cell.runs if isinstance(run, TrainRun))
        found = [_with_found_shift(r, cell, store, resolver, processes, tell) for r in networks]
        runs, searches = zip(*found, strict=True)
        add(replace(cell, runs=list(runs)), searches=list(searches))
    result = sweep()
    result.computed += first.computed
    result.reused -= first.computed
    return result


def member_cells(plan: dict[str, Any]) -> Iterator[Cell]:
    noise = plan["noise"]
    for row in plan["row"]:
        sizes = plan["members"] | row
        seeds = range(sizes["seeds"])
        for column in filter(row.__contains__, LEARNERS):
            method, target = [*row[column], row["target"]][:2]
            runs: list[Run] = [
                LearnRun(target=_member(target, seed), method=method, noise=noise, seed=seed)
                for seed in seeds
            ]
            yield Cell(row["name"], column, target, runs)
        for column in SHIFTS:
            runs = [_run(plan, sizes, _member(row["target"], s), column, s) for s in seeds]
            budget = sizes["search_budget"] if column == SEARCHED else 0
            yield Cell(row["name"], column, row["target"], runs, False, budget)


def circuit_cells(plan: dict[str, Any], folder: Path) -> Iterator[Cell]:
    sizes = plan["circuits"]
    files = dict.fromkeys(target.partition(":")[0] for target in sizes["targets"])
    if missing := [name for name in files if not (folder / name).is_file()]:
        raise InputError(f"--circuits: the folder {folder} lacks {', '.join(missing)}")
    for target in sizes["targets"]:
        for column in ("uniform", *_PAPERS_SHIFTS, "default", SEARCHED):
            seeds = sizes["seeds_for_the_papers_shifts" if column in _PAPERS_SHIFTS else "seeds"]
            path = str(folder.absolute() / target)
            runs: list[Run] = [_run(plan, sizes, path, column, seed) for seed in range(seeds)]
            budget = sizes["search_budget"] if column == SEARCHED else 0
            yield Cell(target.replace(":index=", " "), column, target, runs, True, budget)


def _with_found_shift(
    run: TrainRun,
    cell: Cell,
    store: Store,
    resolver: Resolver,
    processes: int | None,
    report: Report,
) -> tuple[Run, dict[str, Any]]:
    """The run under its target's searched shift, which the folder keeps, and notes on the search.

    The run itself confirms the shift, since the search trains on other seeds.
    """
    key = resolver.job(TrainRun(target=run.target, noise=run.noise, steps=cell.search_budget)).id
    name = f"shifts/{key}-{SEARCH_VERSION}.json"
    if not (path := store.folder / name).exists():
        result = run_search(
            [resolve_target(run.target)],
            [],
            noise=run.noise,
            budget=cell.search_budget,
            seed=0,
            threads=job_count(processes),
            report=report,
        )
        notes = {"name": result.name, "explanation": result.explanation, "cost": result.cost}
        save_distribution(result.shift, path, {"target": cell.target} | notes)
    try:
        saved = load_notes(path)
        search = {"name": str(saved["name"]), "steps": int(saved["cost"]["steps"])}
    except (InputError, LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged. Delete it, and its search will run again.") from None
    return replace(run, shift=name), search


def _member(family: str, seed: int) -> str:
    return f"{family},seed={_FIRST_TARGET_SEED + seed}"


def _run(plan: dict[str, Any], sizes: dict[str, Any], target: str, column: str, seed: int) -> Run:
    return TrainRun(
        target=target,
        shift=_SPECS.get(column, column),
        noise=plan["noise"],
        seed=seed,
        steps=sizes["steps"],
        eval_every=plan["eval_every"],
    )
