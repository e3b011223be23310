"""Cheap guesses at how well a shift will train, which decide who enters the race."""

import numpy as np

from shiftlearn.analysis.relevance import find_relevant
from shiftlearn.analysis.signal import first_order_signal
from shiftlearn.bits import Array, Rng
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture
from shiftlearn.distributions.primitives import Product, uniform
from shiftlearn.functions.base import BooleanFunction

_ROWS = 1024
_FAINT = 1e-3


class Profile:
    """What the search knows of one target."""

    def __init__(self, function: BooleanFunction, rng: Rng) -> None:
        self.function = function
        relevance = find_relevant(function, rng)
        self.relevant: Array = np.asarray(relevance.inputs)
        self._table = relevance.table if len(self.relevant) <= 16 else None
        self._rows = uniform(function.d).sample(_ROWS, rng)
        self.influences = np.array([self._influence(i) for i in self.relevant])

    def promise(self, distribution: Distribution, rng: Rng) -> float:
        """The logarithm of the product of three proxies.

        They are the gradient signal on a typical relevant input, the shift's Fourier weight of
        degree 1, and how much of the uniform distribution on the relevant inputs it covers.
        """
        signal = first_order_signal(
            self.function, distribution, self.relevant, rng, table=self._table, rows=1 << 15
        )
        strength = np.sqrt(np.maximum(signal.strength**2 - signal.error**2, 0)) + _FAINT
        typical = np.average(np.log(strength), weights=self.influences + _FAINT)
        weight = np.log(np.sum(strength**2)) / 2
        return float(typical + weight + np.log(self._coverage(distribution)))

    def _coverage(self, distribution: Distribution) -> float:
        """One minus the total variation distance from uniform."""
        mixture = Mixture([distribution])
        parts = [Product(c.p[self.relevant]) for c in mixture.components if isinstance(c, Product)]
        log_mass = Mixture(parts, mixture.weights).log_mass(self._rows[:, self.relevant])
        return float(np.exp(np.minimum(log_mass + len(self.relevant) * np.log(2), 0)).mean())

    def _influence(self, i: int) -> float:
        flipped = self._rows.copy()
        flipped[:, i] ^= 1
        return float(np.mean(self.function.evaluate(flipped) != self.function.evaluate(self._rows)))
