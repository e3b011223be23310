"""Train networks on one target under several shifts and seeds."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shiftlearn.core.atomic import PathLike, require_folder
from shiftlearn.core.bits import seeded
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import require_range
from shiftlearn.core.progress import Report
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
from shiftlearn.training.runs import TrainRun, hidden_widths, whole_numbers
from shiftlearn.training.tracking import Tracker, TrainResult


@dataclass(frozen=True)
class Training:
    """The runs of one call to `train`: each seed of the first shift, then of the next."""

    runs: list[TrainResult]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"runs": [run.to_dict() for run in self.runs]}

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


def train(
    target: TargetLike,
    shift: ShiftLike | Sequence[ShiftLike] = ("uniform", "default"),
    *,
    d: int | None = None,
    test: ShiftLike = "uniform",
    noise: float = 0.0,
    seed: int = 0,
    seeds: int = 1,
    steps: int = 1_000_000,
    no_stop: bool = False,
    net: int | str | Sequence[int] = 1024,
    lr: float = 0.01,
    batch: int = 64,
    eval_every: int = 1000,
    engine: str = "auto",
    device: str = "cpu",
    loss: str = "square",
    momentum: float = 0.0,
    weight_decay: float = 0.0,
    train_size: int | None = None,
    then: ShiftLike | None = None,
    switch: int | None = None,
    ramp: int = 0,
    also_test: ShiftLike | Sequence[ShiftLike] = (),
    probe_weights: bool = False,
    probe_fourier: Sequence[str | Sequence[int]] = (),
    module: Callable[[int], Any] | None = None,
    optimizer: Callable[[Any], Any] | None = None,
    jobs: int | None = None,
    out: PathLike | None = None,
    progress: Report | None = None,
) -> Training:
    """Train a ReLU network by SGD on examples from each shift, and score it on `test`.

    The arguments are the flags of `shiftlearn train`. A callable target needs `d`. With the torch
    extra, `module(d)` makes your own `nn.Module`, from (n, d) signs to n scores, and
    `optimizer(parameters)` your own optimiser. `progress(done, total, status)` is called as the
    work goes on.

    >>> training = train("parity:d=20,k=10", "low-weight", steps=50_000)
    >>> training.runs[0].converged
    True
    """
    require_range("seeds", seeds, 1, 10**6)
    resolved, shifts = resolve_target(target, d), _listed(shift)
    if not shifts:
        raise InputError("give at least one shift")
    if (module or optimizer) and engine not in ("auto", "torch"):
        raise InputError("a module or an optimizer of your own needs the torch engine")
    first = TrainRun(
        target=resolved.label,
        test=test,
        noise=noise,
        seed=seed,
        steps=steps,
        no_stop=no_stop,
        net=hidden_widths(net),
        lr=lr,
        batch=batch,
        eval_every=eval_every,
        engine="torch" if module or optimizer else engine,
        device=device,
        loss=loss,
        momentum=momentum,
        weight_decay=weight_decay,
        train_size=train_size,
        then=then,
        switch=switch,
        ramp=ramp,
        also_test=_listed(also_test),
        probe_weights=probe_weights,
        probe_fourier=tuple(whole_numbers(s, "probe_fourier", least=0) for s in probe_fourier),
    )
    for each in shifts:
        draw_shift(each, resolved.function, seed)  # a mistake shows before any run starts
    Tracker(first, resolved.function).held_out.warn_if_nearly_constant()
    if out is not None:
        require_folder(out)
    runs = [replace(first, shift=s, seed=seed + i) for s in shifts for i in range(seeds)]
    own_engine = _own_engine(module, optimizer) if module or optimizer else None
    finished: dict[int, TrainResult] = {}

    def so_far() -> Training:
        return Training([finished[position] for position in sorted(finished)])

    try:
        train_all(runs, resolved.function, jobs, progress, finished.__setitem__, own_engine)
    except KeyboardInterrupt:
        raise TrainingInterrupted(so_far()) from None
    finally:
        if out is not None and finished:
            so_far().save(out)
    for run in (training := so_far()).runs:
        if run.diverged:
            notice(
                f"{run.shift}, seed {run.seed}, diverged at step {run.steps:,}: the loss blew up "
                f"at learning rate {lr:g}. Try a lower --lr, such as {lr / 10:g}."
            )
    return training


def _listed(shifts: ShiftLike | Sequence[ShiftLike]) -> tuple[ShiftLike, ...]:
    """Without repeats, which would give the same runs twice."""
    given = [shifts] if isinstance(shifts, str | os.PathLike | Distribution) else shifts
    return tuple(dict.fromkeys(s if isinstance(s, Distribution) else shift_label(s) for s in given))


def _own_engine(module: Callable[[int], Any] | None, optimizer: Any) -> OwnEngine:
    require_torch()
    from shiftlearn.nets.pytorch.engine import OwnModuleEngine, TorchEngine, relu_network

    def make(run: TrainRun, d: int) -> Engine:
        rng = seeded(run.seed, "weights")
        if module is None:
            standard = relu_network(initial_state(d, run.net, rng).parameters)
            return TorchEngine(standard, run.sgd(), run.device, optimizer)
        return OwnModuleEngine(
            module, d, int(rng.integers(2**63)), run.sgd(), run.device, optimizer
        )

    return make
