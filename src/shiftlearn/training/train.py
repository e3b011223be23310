"""Train networks on one target under several shifts and seeds."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ParamSpec

from shiftlearn.core.atomic import PathLike, require_folder
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_range
from shiftlearn.core.progress import Report
from shiftlearn.core.results import Result
from shiftlearn.distributions.base import Distribution
from shiftlearn.io.files import write_document
from shiftlearn.io.records import write_records
from shiftlearn.io.shifts import ShiftLike, shift_label
from shiftlearn.io.targets import TargetLike
from shiftlearn.io.weights import save_weights
from shiftlearn.training.comparison import train_all
from shiftlearn.training.feeds import draw_shift
from shiftlearn.training.results import TrainResult
from shiftlearn.training.runs import TrainRun, listed
from shiftlearn.training.settings import OPTIONS, Settings
from shiftlearn.training.targets import training_target
from shiftlearn.training.tracking import Tracker

P = ParamSpec("P")


@dataclass(frozen=True, repr=False)
class Training(Result):
    """The runs of one call to `train`: each seed of the first shift, then of the next."""

    shown = ("runs",)

    runs: list[TrainResult]

    def save(self, folder: PathLike) -> None:
        """Write runs.json, curves.csv, curves.png and each network's weights."""
        from shiftlearn.plots.style import save_figure
        from shiftlearn.training.reporting import figure_of_target, file_stem

        out, records, taken = Path(folder), self.to_dict()["runs"], set[str]()
        points = []
        for run, record in zip(self.runs, records, strict=True):
            if run.network is not None:
                record["weights"] = f"{file_stem(f'{run.shift}-seed{run.seed}', taken)}.safetensors"
                save_weights(run.network, out / record["weights"])
            points += run.curve_rows()
        write_document(out / "runs.json", "runs", 1, {"runs": records})
        write_records(out / "curves.csv", points)
        drawn = [r | {"curve": run.curve} for run, r in zip(self.runs, records, strict=True)]
        save_figure(figure_of_target(drawn), out / "curves.png")


class TrainingInterrupted(KeyboardInterrupt):
    """Ctrl-C during `train`. `training` holds the runs that had finished."""

    def __init__(self, training: Training) -> None:
        self.training = training


@dataclass(frozen=True)
class _Call(Settings):
    """The parameters of `train`: the settings of its runs, and these."""

    target: TargetLike
    shift: ShiftLike | Sequence[ShiftLike] = ("uniform", "default")
    _: KW_ONLY
    d: int | None = None
    seeds: int = 1
    jobs: int | None = None
    out: PathLike | None = None
    progress: Report | None = None


def _taking(
    call: Callable[P, _Call],
) -> Callable[[Callable[[_Call], Training]], Callable[P, Training]]:
    """Give a function the fields of its one argument as parameters, for type checkers too."""

    def decorate(function: Callable[[_Call], Training]) -> Callable[P, Training]:
        @functools.wraps(function)
        def spread(*args: P.args, **kwargs: P.kwargs) -> Training:
            return function(call(*args, **kwargs))

        vars(spread)["__signature__"] = inspect.signature(call).replace(return_annotation=Training)
        return spread

    return decorate


@_taking(_Call)
def train(call: _Call) -> Training:
    """Train a network on examples from each shift, and score it on `test`.

    The arguments are the flags of `shiftlearn train`. A callable target needs `d`. With the torch
    extra, `module(d)` makes your own `nn.Module`, from (n, d) signs to n scores, and
    `optimizer(parameters)` your own optimiser. A `probe` may be a function of the network and the
    target, and `init` an earlier run's `network`. `progress(done, total, status)` is called as the
    work goes on.

    >>> training = train("parity:d=20,k=10", "low-weight", steps=50_000)
    >>> training.runs[0].converged
    True
    """
    require_range("seeds", call.seeds, 1, 10**6)
    resolved, shifts, out = training_target(call.target, call.d), _listed(call.shift), call.out
    if not shifts:
        raise InputError("give at least one shift")
    given: dict[str, Any] = {name: getattr(call, name) for name in OPTIONS} | {
        "also_test": _listed(call.also_test)
    }
    first = TrainRun(target=resolved.label, **given)
    for each in shifts:
        draw_shift(each, resolved.function, first.seed)  # a mistake shows before any run starts
    Tracker(first, resolved.function).held_out.warn_if_nearly_constant()
    first.warn_of_unused()
    if out is not None:
        require_folder(out)
    runs = [replace(first, shift=s, seed=first.seed + i) for s in shifts for i in range(call.seeds)]
    finished: dict[int, TrainResult] = {}

    def so_far() -> Training:
        return Training([finished[position] for position in sorted(finished)])

    try:
        train_all(runs, resolved.function, call.jobs, call.progress, finished.__setitem__)
    except KeyboardInterrupt:
        raise TrainingInterrupted(so_far()) from None
    finally:
        if out is not None and finished:
            so_far().save(out)
    for run in (training := so_far()).runs:
        run.warn_of_failure()
    return training


def _listed(shifts: ShiftLike | Sequence[ShiftLike]) -> tuple[ShiftLike, ...]:
    """Without repeats, which would give the same runs twice."""
    given = listed(shifts)
    return tuple(dict.fromkeys(s if isinstance(s, Distribution) else shift_label(s) for s in given))
