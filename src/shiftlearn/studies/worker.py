"""What a sweep's worker does: one slice of one cohort of runs, with nothing but its arguments."""

import platform
import tempfile
import time
import warnings
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from shiftlearn import __version__
from shiftlearn.analysis.scoring import has_converged
from shiftlearn.core.errors import ShiftlearnError, ShiftlearnWarning
from shiftlearn.io.files import read_bytes
from shiftlearn.io.store import Stored
from shiftlearn.io.targets import Target, resolve_target
from shiftlearn.studies.identity import Job, content_digest, relocated
from shiftlearn.theory.learning import run_learner
from shiftlearn.training.cohorts import advancing
from shiftlearn.training.loop import Trainer
from shiftlearn.training.runs import LearnRun, Run, TrainRun

_LIBRARIES = {name: version(name) for name in ("numpy", "numba")}


@dataclass
class Outcome:
    """A result, or a checkpoint to go on from, or an error."""

    result: Stored | None = None
    checkpoint: bytes | None = None
    error: str | None = None
    fraction_done: float = 0.0
    notices: list[str] = field(default_factory=list)


def work(
    jobs: list[Job], checkpoints: list[bytes | None], seconds: float, shipped: dict[str, bytes]
) -> list[Outcome]:
    """Advance a cohort. `shipped` holds its files by digest, for a worker that cannot see them."""
    with (
        warnings.catch_warnings(record=True) as caught,
        threadpool_limits(1),
        tempfile.TemporaryDirectory() as scratch,
    ):
        warnings.simplefilter("always", ShiftlearnWarning)
        try:
            run = relocated(jobs[0].run, lambda p: _local_copy(jobs[0], p, shipped, Path(scratch)))
            if isinstance(run, LearnRun):
                outcomes = [_learn(jobs[0], run)]
            else:
                outcomes = _train(jobs, run, checkpoints, seconds)
        except Exception as error:
            kind = "" if isinstance(error, ShiftlearnError) else f"{type(error).__name__}: "
            outcomes = [Outcome(error=f"{kind}{error}") for _ in jobs]
    outcomes[0].notices = [str(w.message) for w in caught if w.category is ShiftlearnWarning]
    return outcomes


def _local_copy(job: Job, written: str, shipped: dict[str, bytes], scratch: Path) -> str:
    file = job.files[written]
    if Path(file.path).is_file() and content_digest(read_bytes(file.path)) == file.digest:
        return file.path
    if file.digest not in shipped:
        raise ShiftlearnError(f"{written} changed during the sweep. Run the sweep again.")
    copy = scratch / f"{file.digest[:8]}-{Path(written).name.removesuffix('.gz')}"
    copy.write_bytes(shipped[file.digest])
    return str(copy)


def _target(run: Run) -> Target:
    """The sweep has read it already, and given the notes on its file."""
    with warnings.catch_warnings(action="ignore", category=ShiftlearnWarning):
        return resolve_target(run.target)


def _learn(job: Job, run: LearnRun) -> Outcome:
    target = _target(run)
    learned = run_learner(
        target, run.method, budget=run.budget, test=run.test, noise=run.noise, seed=run.seed
    ).to_dict()
    as_for_networks = {
        "d": target.function.d,
        **dict.fromkeys(("shift", "engine", "steps")),
        "samples": learned["labels"],
        "converged": has_converged(learned["clean_error"], run.noise),
    }
    return _finished(job, learned | as_for_networks, {})


def _train(
    jobs: list[Job], run: TrainRun, checkpoints: list[bytes | None], seconds: float
) -> list[Outcome]:
    target = _target(run).function
    trainers = [
        Trainer(replace(run, seed=job.run.seed), target, checkpoint)
        for job, checkpoint in zip(jobs, checkpoints, strict=True)
    ]
    trainers[0].tracker.held_out.warn_if_nearly_constant()
    deadline = time.monotonic() + seconds
    for _ in advancing(trainers):
        if time.monotonic() > deadline:
            break
    outcomes = []
    for job, trainer in zip(jobs, trainers, strict=True):
        if trainer.tracker.finished:
            result = trainer.result()
            outcomes.append(_finished(job, result.to_dict(), result.curve))
        else:
            done = trainer.tracker.history.step / run.steps
            outcomes.append(Outcome(checkpoint=trainer.checkpoint(), fraction_done=done))
    return outcomes


def _finished(job: Job, record: dict[str, Any], curve: dict[str, list[Any]]) -> Outcome:
    provenance = {
        "shiftlearn": __version__,
        **_LIBRARIES,
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}",
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "files": {written: file.digest for written, file in job.files.items()},
    }
    record |= job.run.settings() | {"id": job.id, "provenance": provenance}
    return Outcome(result=Stored.of(record, curve))
