"""Any small circuit, by plain SGD on a network that is built for the purpose (Theorem 3.2)."""

from dataclasses import dataclass

from shiftlearn.core.bits import Rng, signs
from shiftlearn.core.registry import register
from shiftlearn.distributions.encoding import AtomChannel
from shiftlearn.distributions.shifts import TargetDependentShift
from shiftlearn.functions.codes import CircuitCode
from shiftlearn.functions.universal import UniversalNetwork
from shiftlearn.oracles.learner import Learned, Problem, not_found
from shiftlearn.oracles.streams import Stream, in_chunks
from shiftlearn.theory.costs import FAILURE, require_affordable
from shiftlearn.theory.frameworks import TargetShiftLearner
from shiftlearn.theory.shift.circuit_decode import NO_MODEL, circuit_code, encoding_shift

_DEFAULT_GATES = 50


@register("learner", "circuit-sgd")
@dataclass(frozen=True, kw_only=True)
class CircuitSgd(TargetShiftLearner):
    """Circuits of at most `gates` gates, by SGD on a `UniversalNetwork` that starts at 0.

    The loss is (out - y)² / 2, with batch size 1 and learning rate 1. The first step on an atom of
    the encoding copies its payload into the weights, up to a sign that the network ignores, and
    later steps leave them alone. So the information comes from the inputs, and noise is harmless.
    Once every atom has come, which has chance 0.999, the network computes the circuit exactly.

    This is a purpose-built construction, in place of the general simulation that the paper cites.
    It says nothing about ordinary networks.
    """

    gates: int | None = None

    source = "Theorem 3.2 (a purpose-built network)"

    def shift(self, problem: Problem) -> TargetDependentShift:
        code = self._code(problem.d)
        return encoding_shift(code, AtomChannel(code.d, code.length))

    def samples(self, problem: Problem) -> int:
        code = self._code(problem.d)
        count = problem.budget or AtomChannel(code.d, code.length).samples(FAILURE)
        each = 1e-4 + 3e-8 * code.length
        require_affordable(problem, count, "Use circuit-decode.", seconds_each=each)
        return count

    def fit(self, problem: Problem, examples: Stream, count: int, rng: Rng) -> Learned:
        network = UniversalNetwork(problem.d, self._code(problem.d).gates)
        for x, y in in_chunks(examples, count, problem.d):
            for row, label in zip(x, signs(y), strict=True):
                # A step along a zero gradient changes nothing, whatever the residual.
                if (gradient := network.gradient(row)).any():
                    network.weights -= (network.scores(row[None])[0] - label) * gradient
        if (string := network.string()) is None:
            return not_found(problem.d, "some atom of the encoding never came. Raise the budget.")
        if not string[0]:
            return not_found(problem.d, NO_MODEL)
        details = {"steps": count, "weights": network.weights.size}
        return Learned(network, "consistent", details=details)

    def _code(self, d: int) -> CircuitCode:
        return circuit_code(d, self.gates, _DEFAULT_GATES, "atoms")
