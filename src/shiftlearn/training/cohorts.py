"""Runs that advance together. On a CPU each run is alone; a device takes many seeds at once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shiftlearn.training.loop import Trainer
from shiftlearn.training.runs import TrainRun

_STACKED = 128


def cohorts(runs: Sequence[TrainRun]) -> list[list[int]]:
    """The positions of the runs that train together."""
    groups: dict[object, list[int]] = {}
    for position, run in enumerate(runs):
        key = replace(run, seed=0) if run.stackable else position
        groups.setdefault(key, []).append(position)
    return [g[i : i + _STACKED] for g in groups.values() for i in range(0, len(g), _STACKED)]


def advancing(trainers: Sequence[Trainer]) -> Iterator[None]:
    """Train a cohort to its end, pausing after each chunk."""
    if trainers[0].tracker.run.stackable and not trainers[0].feed.adaptive:
        from shiftlearn.training.stacking import StackedTrainers

        stacked = StackedTrainers(trainers)
        while not all(trainer.tracker.finished for trainer in trainers):
            stacked.advance()
            yield
    for trainer in trainers:
        while not trainer.tracker.finished:
            trainer.advance()
            yield
