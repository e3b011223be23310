"""A function as the box of a search."""

import hashlib
import json
import secrets
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.blackbox.run.labeller import Answer, FunctionLabeller
from shiftlearn.blackbox.run.log import open_log
from shiftlearn.blackbox.run.runs import Run
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Bits, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_noise, require_range
from shiftlearn.core.space.inputs import InputSpace
from shiftlearn.functions.base import Function, users_answers
from shiftlearn.functions.black_box import BlackBox
from shiftlearn.functions.circuit import Circuit
from shiftlearn.functions.netlist import Netlist
from shiftlearn.functions.rules import Rules
from shiftlearn.io.outputs import resolve_outputs

Box = Callable[[Bits], ArrayLike] | PathLike


def function_labeller(
    box: Box,
    space: InputSpace | None,
    *,
    outcome: str,
    noise: float,
    seed: int,
    jobs: int,
    log: Path | None = None,
    restart: bool = False,
) -> FunctionLabeller:
    """A function that names its inputs needs no `space`.

    The calls of a Python file are kept in `log`. Any other target answers at no cost.
    """
    if numeric := outcome == "number":
        require_range("noise", noise, 0)
    else:
        require_noise(noise)
    function = box if callable(box) else _resolved(box)
    if isinstance(function, Function):
        space = space or InputSpace.of_bits(function.names, function.options)
        if space.d != function.d:
            raise InputError(f"the box has {function.d} inputs, but {space.d} are given")
    if space is None:
        raise InputError("a callable needs inputs: their number, their names or an InputSpace")
    settings = {"noise": noise, "rng": seeded(seed, "noise"), "jobs": jobs, "numeric": numeric}
    if isinstance(function, Rules) and len(set(function.outputs)) == len(function.outputs) > 1:
        settings["outputs"] = function.outputs
    if isinstance(function, BlackBox):  # unwrapped, it may also answer NaN or numbers
        name = getattr(function.function, "__name__", "the callable")
        function = partial(users_answers, function.function, name=name)
        if log:
            return _Logged(log, restart, [str(box), noise, outcome], function, space, **settings)
    return FunctionLabeller(function, space, **settings)  # type: ignore[arg-type]


def _resolved(target: PathLike) -> Function:
    """A circuit with no output chosen gives them all."""
    source = resolve_outputs(target)
    return _WholeCircuit(source) if isinstance(source, Netlist) else source


class _WholeCircuit(Rules):
    def __init__(self, netlist: Netlist) -> None:
        parts = [Circuit.of(netlist, j) for j in range(len(netlist.outputs))]
        super().__init__(netlist.d, parts, netlist.output_names)
        self.names, self._netlist = netlist.input_names, netlist

    def evaluate(self, x: Bits) -> Bits:
        return self._netlist.evaluate(x)


class _Logged(FunctionLabeller):
    def __init__(self, path: Path, restart: bool, job: object, *given: Any, **named: Any) -> None:
        super().__init__(*given, **named)
        self._path, self._restart = path, restart
        identity = json.dumps([job, self.space.names]).encode()
        self._job = hashlib.blake2b(identity, digest_size=10).hexdigest()

    def __enter__(self) -> Self:
        self._opened = ExitStack()
        self._log = self._opened.enter_context(open_log(self._path, self._restart))
        answers = []
        for key, run in self._log.runs.items():
            with suppress(ValueError):  # a damaged line
                row = np.unpackbits(np.frombuffer(bytes.fromhex(run.bits), dtype=np.uint8))
                row = row[: self.space.d]
                ours = key.startswith(self._job) and len(row) == self.space.d
                if ours and self.space.valid(row[None])[0]:
                    answers.append(Answer(row, run.number, run.events, run.output))
        self.history = answers if any(answer.value is not None for answer in answers) else []
        if any(answer.events for answer in self.history):
            self._evaluate(self.history[0].row[None])  # which tells how many outputs there are
        self._rng.random(len(self.history))  # so that the noise does not repeat itself
        return self

    def __exit__(self, *error: object) -> None:
        self._opened.close()

    def wait(self) -> Answer:
        answer = super().wait()
        bits = np.packbits(answer.row).tobytes().hex()
        run = Run(0, answer.note, number=answer.value, events=answer.events, bits=bits)
        self._log.add(f"{self._job}.{secrets.token_hex(6)}", run)
        return answer
