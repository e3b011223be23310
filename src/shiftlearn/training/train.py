"""Train networks on one target under several shifts and seeds."""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ParamSpec

from shiftlearn.core.atomic import PathLike, require_folder
from shiftlearn.core.bits import seeded
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.progress import Report
from shiftlearn.core.results import Result
from shiftlearn.distributions.base import Distribution
from shiftlearn.functions.network import Network
from shiftlearn.io.files import write_document
from shiftlearn.io.records import write_records
from shiftlearn.io.shifts import ShiftLike, shift_label
from shiftlearn.io.targets import TargetLike, resolve_target
from shiftlearn.io.weights import save_network
from shiftlearn.nets.engines import require_torch
from shiftlearn.nets.sgd import Engine, initial_state
from shiftlearn.training.comparison import train_all
from shiftlearn.training.feeds import draw_shift
from shiftlearn.training.loop import OwnEngine
from shiftlearn.training.results import TrainResult
from shiftlearn.training.runs import TrainRun, listed
from shiftlearn.training.settings import OPTIONS, Settings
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
            if isinstance(run.network, Network):
                record["weights"] = f"{file_stem(f'{run.shift}-seed{run.seed}', taken)}.safetensors"
                save_network(run.network, out / record["weights"])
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
    module: Callable[[int], Any] | None = None
    optimizer: Callable[[Any], Any] | None = None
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
    """Train a ReLU network by SGD on examples from each shift, and score it on `test`.

    The arguments are the flags of `shiftlearn train`. A callable target needs `d`. With the torch
    extra, `module(d)` makes your own `nn.Module`, from (n, d) signs to n scores, and
    `optimizer(parameters)` your own optimiser. `progress(done, total, status)` is called as the
    work goes on.

    >>> training = train("parity:d=20,k=10", "low-weight", steps=50_000)
    >>> training.runs[0].converged
    True
    """
    require_range("seeds", call.seeds, 1, 10**6)
    resolved, shifts, out = resolve_target(call.target, call.d), _listed(call.shift), call.out
    if not shifts:
        raise InputError("give at least one shift")
    given: dict[str, Any] = {name: getattr(call, name) for name in OPTIONS} | {
        "also_test": _listed(call.also_test)
    }
    own_engine = None
    if call.module or call.optimizer:
        if call.engine not in ("auto", "torch"):
            raise InputError("a module or an optimizer of your own needs the torch engine")
        given["engine"], own_engine = "torch", _own_engine(call.module, call.optimizer)
    first = TrainRun(target=resolved.label, **given)
    for each in shifts:
        draw_shift(each, resolved.function, call.seed)  # a mistake shows before any run starts
    Tracker(first, resolved.function).held_out.warn_if_nearly_constant()
    if out is not None:
        require_folder(out)
    runs = [replace(first, shift=s, seed=call.seed + i) for s in shifts for i in range(call.seeds)]
    finished: dict[int, TrainResult] = {}

    def so_far() -> Training:
        return Training([finished[position] for position in sorted(finished)])

    try:
        train_all(
            runs, resolved.function, call.jobs, call.progress, finished.__setitem__, own_engine
        )
    except KeyboardInterrupt:
        raise TrainingInterrupted(so_far()) from None
    finally:
        if out is not None and finished:
            so_far().save(out)
    for run in (training := so_far()).runs:
        if run.diverged:
            notice(
                f"{run.shift}, seed {run.seed}, diverged at step {run.steps:,}: the loss blew up "
                f"at learning rate {call.lr:g}. Try a lower --lr, such as {call.lr / 10:g}."
            )
    return training


def _listed(shifts: ShiftLike | Sequence[ShiftLike]) -> tuple[ShiftLike, ...]:
    """Without repeats, which would give the same runs twice."""
    given = listed(shifts)
    return tuple(dict.fromkeys(s if isinstance(s, Distribution) else shift_label(s) for s in given))


def _own_engine(module: Callable[[int], Any] | None, optimizer: Any) -> OwnEngine:
    require_torch()
    from shiftlearn.nets.pytorch.engine import OwnModuleEngine, TorchEngine, relu_network

    def make(run: TrainRun, d: int) -> Engine:
        rng = seeded(run.seed, "weights")
        if module is None:
            standard = relu_network(initial_state(d, run.widths, rng).parameters)
            return TorchEngine(standard, run.sgd(), run.device, optimizer)
        return OwnModuleEngine(
            module, d, int(rng.integers(2**63)), run.sgd(), run.device, optimizer
        )

    return make
