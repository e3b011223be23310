"""Cheap guesses at how well a shift will train, which decide who enters the race."""

import numpy as np

from shiftlearn.analysis.relevance import find_relevant
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import as_products
from shiftlearn.distributions.primitives import uniform
from shiftlearn.functions.base import BooleanFunction

_ROWS = 8192
_ROWS_FOR_A_PROXY = 1024
_FAINT = 1e-4


class Profile:
    """What the search knows of one target."""

    def __init__(self, function: BooleanFunction, rng: Rng) -> None:
        self.function = function
        self.relevant: Array = np.asarray(find_relevant(function, rng).inputs)
        self.rows = uniform(function.d).sample(_ROWS, rng)
        decisive = self._slopes(self.rows) != 0
        self.influences = decisive.mean(axis=0)
        self.sensitivities = decisive.sum(axis=1)

    def promise(self, distribution: Distribution, rng: Rng) -> float:
        """The logarithm of the product of three proxies, for a mixture of products.

        They are the gradient signal on a typical relevant input, the Fourier weight of degree 1,
        and how much of the uniform distribution on the relevant inputs the shift covers.
        """
        products = as_products(distribution)
        assert products is not None
        squares = np.maximum(self._squared_signal(*products, rng), 0) + _FAINT
        typical = np.average(np.log(squares), weights=self.influences + _FAINT)
        return float((typical + np.log(squares.sum())) / 2 + np.log(self._coverage(*products)))

    def _squared_signal(self, chances: Array, weights: Array, rng: Rng) -> Array:
        """Each input's squared Fourier coefficient within a component, averaged over components.

        Over the whole mixture, anchors would cancel; but a ReLU can attend to one of them. Two
        independent rows of a component give an unbiased square.
        """
        p = chances[rng.choice(len(weights), _ROWS_FOR_A_PROXY, p=weights)]
        first, second = (self._slopes((rng.random(p.shape) < p).view(np.uint8)) for _ in range(2))
        squares: Array = np.mean((4 * p * (1 - p))[:, self.relevant] * first * second, axis=0)
        return squares

    def _coverage(self, chances: Array, weights: Array) -> float:
        """One minus the total variation distance from uniform."""
        p = chances[:, self.relevant].clip(1e-12, 1 - 1e-12)
        x = self.rows[:_ROWS_FOR_A_PROXY, self.relevant]
        log_ratios = x @ np.log(2 * p).T + (1 - x) @ np.log(2 - 2 * p).T
        return float(np.minimum(np.exp(log_ratios.clip(-500, 500)) @ weights, 1).mean())

    def _slopes(self, rows: Bits) -> Array:
        """For each row and relevant input: the label with that input on, less with it off."""
        x, labels = rows.copy(), self.function.evaluate(rows).astype(np.int8)
        slopes = np.empty((len(x), len(self.relevant)), dtype=np.int8)
        for column, i in enumerate(self.relevant):
            x[:, i] ^= 1
            slopes[:, column] = np.where(x[:, i], 1, -1) * (self.function.evaluate(x) - labels)
            x[:, i] ^= 1
        return slopes
