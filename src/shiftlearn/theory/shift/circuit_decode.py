"""Any small circuit or quantised network, read out of a distribution that encodes it."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from shiftlearn.core.bits import Rng
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.limits import MAX_GATES, require_range
from shiftlearn.core.registry import register
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.encoding import CHANNELS, AtomChannel, Encoding, FrequencyChannel
from shiftlearn.distributions.shifts import TargetDependentShift
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.codes import CircuitCode, Code, NetworkCode
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.streams import Stream, in_chunks
from shiftlearn.theory.costs import FAILURE, require_affordable
from shiftlearn.theory.frameworks import TargetShiftLearner

NO_MODEL = "the distribution says that the target is not a model of the agreed size"

_DEFAULT_GATES = 1000


@register("learner", "circuit-decode")
@dataclass(frozen=True, kw_only=True)
class CircuitDecode(TargetShiftLearner):
    """Circuits of at most `gates` gates, or ReLU networks with whole parameters of `bits` bits.

    The teacher's side writes the model into the training distribution: into the rows' bits with
    `encoding=atoms`, or into how often they come with `encoding=frequencies`. The labels are never
    read, so noise does not matter. The rule is the target itself with chance 0.999, and a failed
    decoding is reported as such. A network has `layers` hidden layers of `width` units.
    """

    gates: int | None = None
    width: int | None = None
    bits: int | None = None
    layers: int = 1
    encoding: Encoding = "atoms"

    source = "Lemmas B.1 and B.2"

    def __post_init__(self) -> None:
        require_range("layers", self.layers, 0, 1000)
        if self.bits is not None:
            require_range("bits", self.bits, 1, 32)
            if self.width is None:
                raise InputError("a network needs width as well as bits")
            require_range("width", self.width, 1, MAX_GATES)

    def shift(self, problem: Problem) -> TargetDependentShift:
        return encoding_shift(*self._agreement(problem.d))

    def samples(self, problem: Problem) -> int:
        count = problem.budget or self._agreement(problem.d)[1].samples(FAILURE)
        require_affordable(problem, count, "Use encoding=atoms.", seconds_each=2e-7)
        return count

    def fit(self, problem: Problem, examples: Stream, count: int, rng: Rng) -> Learned:
        code, channel = self._agreement(problem.d)
        string = channel.receive(x for x, _ in in_chunks(examples, count, problem.d))
        if string is None:
            needed = channel.samples(FAILURE)
            return not_found(
                problem.d, f"decoding failed. It seldom does with {needed:,} examples."
            )
        if not string[0]:
            return not_found(problem.d, NO_MODEL)
        return Learned(code.read(string), "consistent", details={"model_bits": code.length})

    def _agreement(self, d: int) -> tuple[Code, AtomChannel | FrequencyChannel]:
        """What both sides know in advance: the size of the model, and how it is sent."""
        code: Code
        if self.bits is not None and self.width is not None:
            code = NetworkCode(d, (self.width,) * self.layers, self.bits)
        else:
            code = circuit_code(d, self.gates, _DEFAULT_GATES, self.encoding)
        return code, CHANNELS[self.encoding](d, code.length)


def circuit_code(d: int, gates: int | None, default: int, encoding: Encoding) -> CircuitCode:
    """Room for `gates` gates, or for as many up to `default` as rows of d bits can carry."""
    if gates is None:
        fits = CHANNELS[encoding].fits
        sizes = range(1, default + 1)
        gates = bisect_left(sizes, True, key=lambda n: not fits(d, CircuitCode(d, n).length))
    require_range("gates", gates, 0, MAX_GATES)
    return CircuitCode(d, gates)


def encoding_shift(code: Code, channel: AtomChannel | FrequencyChannel) -> TargetDependentShift:
    """The teacher's side of the agreement. It sends all 0s for a target that does not fit."""

    def send(target: BooleanFunction, rng: Rng) -> Distribution:
        try:
            string = code.write(target)
        except InputError as error:
            notice(f"the target cannot be encoded: {error}")
            string = np.zeros(code.length, dtype=np.uint8)
        return channel.send(string)

    return TargetDependentShift(send)
