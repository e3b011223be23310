"""Everything that `inspect` reports about one function."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from shiftlearn.analysis.probe import Probe
from shiftlearn.analysis.relevance import Relevance, find_relevant
from shiftlearn.analysis.sampled import sampled_spectrum
from shiftlearn.analysis.signal import Signal, first_order_signal
from shiftlearn.analysis.spectrum import Spectrum, exact_spectrum
from shiftlearn.core.bits import Array, Rng, seeded
from shiftlearn.core.errors import notice
from shiftlearn.core.results import Result
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import as_products
from shiftlearn.functions.base import BooleanFunction

# Past this many relevant inputs, taking them one at a time would last for hours.
MAX_ANALYSED = 5000

_FEW_SETS = 1000  # a search of so few is no obstacle


@dataclass(frozen=True, eq=False, repr=False)
class Inspection(Result):
    """`spectrum` is under the uniform distribution, and `shifted` under a product shift.

    Only `inputs` and `outputs` are set for a circuit with several outputs and none chosen.
    """

    shown = ("outputs", "relevant")

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    relevance: Relevance | None = None
    spectrum: Spectrum | None = None
    shifted: Spectrum | None = None
    signal: Signal | None = None
    cones: tuple[int, ...] = ()  # how many inputs feed each output

    @property
    def relevant(self) -> tuple[str, ...]:
        """The names of the inputs that were proved to matter."""
        return tuple(self.inputs[i] for i in self.relevance.inputs) if self.relevance else ()

    @property
    def meaning(self) -> str | None:
        """What the spectrum means for learning from uniform data."""
        if self.spectrum and not self.relevant and not self._complete:
            return "Every row tried had the same label. The other may yet occur, on very rare rows."
        return _meaning(self.spectrum, len(self.inputs)) if self.spectrum else None

    @property
    def _complete(self) -> bool:
        return self.relevance is not None and self.relevance.complete

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: the parts that were worked out, with inputs by name."""
        plain: dict[str, Any] = {"inputs": list(self.inputs), "outputs": list(self.outputs)}
        if self.cones:
            plain["cones"] = list(self.cones)
        if self.relevance:
            plain |= {"relevant": list(self.relevant), "complete": self.relevance.complete}
        if self.spectrum:
            plain |= {**self._spectrum(self.spectrum), "meaning": self.meaning}
        if self.signal:
            spectrum = self._spectrum(self.shifted) if self.shifted else None
            plain["shift"] = {**self._signal(self.signal), "spectrum": spectrum}
        return plain

    def _spectrum(self, spectrum: Spectrum) -> dict[str, Any]:
        influences = zip(self.relevant, spectrum.influences, strict=True)
        return {
            "exact": spectrum.exact and self._complete,
            "enumerated": spectrum.exact,
            "balance": asdict(spectrum.balance),
            "influences": [{"input": name, **asdict(value)} for name, value in influences],
            "terms": [
                {"inputs": [self.inputs[i] for i in term.inputs], **asdict(term.coefficient)}
                for term in spectrum.terms
            ],
            "weights": [asdict(weight) for weight in spectrum.weights],
            "degree": spectrum.degree,
            "leap": spectrum.leap,
        }

    def _signal(self, signal: Signal) -> dict[str, Any]:
        others = np.delete(signal.covariance, signal.relevant)
        return {
            "exact": signal.exact and self._complete,
            "enumerated": signal.exact,
            "balance": signal.balance,
            "signal": [
                {
                    "input": name,
                    "covariance": float(signal.covariance[signal.relevant[j]]),
                    "strength": float(signal.strength[j]),
                    "error": float(signal.error[j]),
                    "samples": math.ceil(signal.samples[j]) if signal.detected[j] else None,
                }
                for j, name in enumerate(self.relevant)
            ],
            "irrelevant_covariance": [others.min(), others.max()] if len(others) else None,
        }


def inspect_function(
    function: BooleanFunction,
    distribution: Distribution | None,
    *,
    terms: int,
    noise: float,
    seed: int,
) -> Inspection:
    relevance = find_relevant(function, seeded(seed, "relevance"))
    inputs = relevance.inputs
    spectrum = shifted = signal = None
    if len(inputs) > MAX_ANALYSED:
        notice(f"The spectrum is left out: over {MAX_ANALYSED:,} inputs are relevant.")
    else:
        uniform = np.full(len(inputs), 0.5)
        spectrum = _spectrum(function, relevance, uniform, terms, seeded(seed, "spectrum"))
    if distribution is not None:
        rng = seeded(seed, "signal")
        signal = first_order_signal(
            function, distribution, inputs, rng, noise=noise, table=relevance.table
        )
        products = as_products(distribution)
        if spectrum and products and len(products[1]) == 1:
            shifted = _spectrum(function, relevance, products[0][0, inputs], terms, rng)
    output = getattr(function, "output_name", "y")
    return Inspection(function.names, (output,), relevance, spectrum, shifted, signal)


def _spectrum(
    function: BooleanFunction, relevance: Relevance, p: Array, terms: int, rng: Rng
) -> Spectrum:
    if relevance.table is None:
        return sampled_spectrum(Probe(function, relevance.inputs), p, terms, rng)
    return exact_spectrum(relevance.table, relevance.inputs, p, terms)


def _meaning(spectrum: Spectrum, d: int) -> str:
    if not spectrum.influences:
        return "The function is constant, so there is nothing to learn."
    rare = min(spectrum.balance.value, 1 - spectrum.balance.value)
    if rare < 0.01:
        label = int(spectrum.balance.value < 0.5)
        return (
            f"Nearly constant: uniform rows rarely show the label {label}, so a constant scores "
            "well and the rule stays hidden. Choose rows near a known case."
        )
    variance = 4 * rare * (1 - rare)
    # A sampled spectrum ends with the weight of all higher degrees.
    low = spectrum.weights[1:3] if spectrum.exact else spectrum.weights[1:-1]
    share = min(1, sum(weight.value for weight in low) / variance)
    where = f"Degrees 1 and 2 hold {share:.0%}" if len(low) > 1 else f"Degree 1 holds {share:.0%}"
    leap = spectrum.leap or 0
    if spectrum.exact and leap >= 3:
        if math.comb(d, min(leap, d // 2)) < _FEW_SETS:
            return (
                f"Within reach of uniform data: some inputs show only {leap} at a time, but there "
                f"are just {_sets(d, leap)} sets to search. With more inputs, a shift would help."
            )
        start = "Hard" if share < 0.05 else "Only partly learnable"
        return (
            f"{start} from uniform data: some inputs show only {leap} at a time, so learning by "
            f"correlations means a search of about {_sets(d, leap)} sets. A shift or queries help."
        )
    if share < 0.05:
        return (
            f"Hard from uniform data. {where} of the variance, which gives gradients and trees "
            "almost nothing to follow. A shift or queries help."
        )
    if share < 0.3:
        return (
            f"Uniform data gives a foothold. {where} of the variance; the rest may come slowly, "
            "or need a shift."
        )
    return f"Uniform data shows it. {where} of the variance, which gradients and trees can follow."


def _sets(d: int, size: int) -> str:
    count = math.comb(d, min(size, d // 2))
    return f"{count:,}" if count < 10**6 else f"10^{len(str(count)) - 1}"
