"""One training run, which advances a little at a time and can be put aside and resumed."""

import json
import time
from collections.abc import Callable

import numpy as np
import safetensors.numpy

from shiftlearn.analysis.scoring import TEST_ROWS
from shiftlearn.core.bits import seeded
from shiftlearn.core.limits import require_memory
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.nets.engines import make_engine, resolve_engine
from shiftlearn.nets.sgd import Engine, State, initial_state
from shiftlearn.training.feeds import make_feed
from shiftlearn.training.results import TrainResult
from shiftlearn.training.runs import TrainRun, listed
from shiftlearn.training.tracking import Tracker

# A chunk of steps is short enough for Ctrl-C to be felt, and its rows stay in the cache.
_MULTIPLICATIONS_A_CHUNK = 1 << 31
_BYTES_A_CHUNK = 1 << 20

OwnEngine = Callable[[TrainRun, int], Engine]


def memory_needed(run: TrainRun, d: int) -> int:
    weights = 40 * run.parameter_count(d)
    activations = 16 * max(run.batch, 256) * (d + sum(run.widths))
    return (
        weights
        + activations
        + d * (TEST_ROWS * (2 + len(listed(run.also_test))) + (run.train_size or 0))
    )


class Trainer:
    def __init__(
        self,
        run: TrainRun,
        target: BooleanFunction,
        checkpoint: bytes | None = None,
        own_engine: OwnEngine | None = None,
    ) -> None:
        require_memory(memory_needed(run, target.d), "this network, batch and data")
        state, history = _unpacked(checkpoint) if checkpoint else (None, None)
        self.target = target
        self.tracker = Tracker(run, target, history)
        self.feed = make_feed(run, target)
        self.stackable = run.device != "cpu" and own_engine is None
        if own_engine is None:
            state = state or initial_state(target.d, run.widths, seeded(run.seed, "weights"))
            name = resolve_engine(run.engine, run.device)
            self.engine = make_engine(name, state, run.sgd(), run.device)
        else:
            self.engine = own_engine(run, target.d)
        by_work = _MULTIPLICATIONS_A_CHUNK // run.parameter_count(target.d)
        steps = max(1, min(by_work, _BYTES_A_CHUNK // target.d) // run.batch)
        # A power of two keeps a chunk within one block of examples, which saves a copy.
        self._chunk = 1 << (steps.bit_length() - 1)
        if checkpoint is None:
            self.tracker.evaluate(self.engine)

    def advance(self) -> None:
        start, tracker, batch = time.perf_counter(), self.tracker, self.tracker.run.batch
        steps = min(self._chunk - tracker.history.step % self._chunk, tracker.steps_to_evaluation())
        x, y = self.feed(tracker.history.step * batch, steps * batch)
        tracker.record(self.engine.train(x, y), self.engine)
        tracker.history.seconds += time.perf_counter() - start

    def result(self) -> TrainResult:
        return self.tracker.result(self.engine)

    def checkpoint(self) -> bytes:
        state = self.engine.state()
        arrays = state.parameters + state.velocities
        tensors = {str(i): np.ascontiguousarray(array) for i, array in enumerate(arrays)}
        history = json.dumps(self.tracker.saved_history()).encode()
        return safetensors.numpy.save(tensors | {"history": np.frombuffer(history, np.uint8)})


def _unpacked(checkpoint: bytes) -> tuple[State, dict[str, object]]:
    tensors = safetensors.numpy.load(checkpoint)
    history = json.loads(tensors.pop("history").tobytes())
    arrays = [tensors[str(i)] for i in range(len(tensors))]
    return State(arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]), history
