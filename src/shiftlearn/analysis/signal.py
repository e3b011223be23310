"""First-order signal: what each input's correlation with the label reveals under a shift."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shiftlearn.analysis.probe import Probe
from shiftlearn.analysis.spectrum import expectation
from shiftlearn.core.bits import Array, Bits, Rng
from shiftlearn.core.limits import require_noise
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.mixture import Mixture, as_products
from shiftlearn.functions.base import BooleanFunction

_MAX_EXACT_CELLS = 1 << 27  # table entries times components
_CLEAR = 4  # standard errors by which a detected signal differs from 0


@dataclass(frozen=True, eq=False)
class Signal:
    """Covariances between signs, for noise-free labels.

    In a mixture even an irrelevant input covaries with the label, because both depend on the
    component. So `strength` is the covariance less what the input would show if it were
    irrelevant. It, `error` (its standard error), `detected` and `samples` follow `relevant`.
    """

    relevant: Array
    strength: Array
    error: Array
    detected: Array
    samples: Array  # about how many noisy examples reveal the input; infinite if not detected
    covariance: Array  # of every input with the label
    balance: float  # the chance of label 1
    exact: bool


@dataclass(frozen=True, eq=False)
class _Moments:
    """Within one component, in bits: the means of the label and inputs, and their covariances."""

    label: float
    inputs: Array
    covariance: Array
    excess: Array  # the covariance beyond that of an irrelevant input
    variance: Array  # of the estimate of the excess


def first_order_signal(
    function: BooleanFunction,
    distribution: Distribution,
    relevant: ArrayLike,
    rng: Rng,
    *,
    noise: float = 0.0,
    table: Bits | None = None,
    rows: int | None = None,
) -> Signal:
    """The signal on each of the `relevant` inputs, which must be all that matter, in order.

    It is exact for a mixture of products when there are few relevant inputs; `table`, their truth
    table, saves computing it again. Otherwise it is estimated from about `rows` samples.
    """
    require_noise(noise)
    inputs, mixture = np.asarray(relevant, dtype=np.int64), Mixture([distribution])
    products = as_products(distribution)
    affordable = len(inputs) <= (16 if table is None else 26)
    if products and affordable and len(products[1]) << len(inputs) <= _MAX_EXACT_CELLS:
        table = Probe(function, inputs).table() if table is None else table
        parts, exact = [_exact_moments(table, inputs, p) for p in products[0]], True
    else:
        rows = rows or int(np.clip((1 << 26) // function.d, 1 << 12, 1 << 20))
        counts = np.maximum(64, np.rint(rows * mixture.weights).astype(np.int64))
        pairs = zip(mixture.components, counts.tolist(), strict=True)
        parts, exact = [_sampled_moments(function, c, inputs, n, rng) for c, n in pairs], False
    w = mixture.weights
    labels, means = np.array([m.label for m in parts]), np.array([m.inputs for m in parts])
    balance, p = float(w @ labels), w @ means
    between = (w * (labels - balance)) @ (means - p)
    # A covariance of signs is four times that of bits.
    strength = 4 * (w @ np.array([m.excess[inputs] for m in parts]))
    error = 4 * np.sqrt(w**2 @ np.array([m.variance[inputs] for m in parts]))
    detected = np.abs(strength) > np.maximum(_CLEAR * error, 1e-12)
    # To stand above the largest of d chance correlations, 19 times in 20.
    z = math.sqrt(2 * math.log(function.d)) + 1.645
    keep = 1 - 2 * noise
    spread = (1 - (keep * (1 - 2 * balance)) ** 2) * 4 * (p * (1 - p))[inputs]
    samples = np.full(len(inputs), np.inf)
    np.divide(z**2 * spread, (keep * strength) ** 2, out=samples, where=detected)
    covariance = 4 * (w @ np.array([m.covariance for m in parts]) + between)
    return Signal(inputs, strength, error, detected, samples, covariance, balance, exact)


def _exact_moments(table: Bits, inputs: Array, p: Array) -> _Moments:
    covariance, chances = np.zeros(len(p)), p[inputs]
    values = table.astype(np.float64)
    # Averaging out the last input halves the table, so all k differences cost about two passes.
    for j in reversed(range(len(inputs))):
        low, high = values.reshape(2, -1)
        difference = high - low
        covariance[inputs[j]] = chances[j] * (1 - chances[j]) * expectation(difference, chances[:j])
        values = low + chances[j] * difference
    return _Moments(float(values[0]), p, covariance, covariance, np.zeros(len(p)))


def _sampled_moments(
    function: BooleanFunction, component: Distribution, inputs: Array, n: int, rng: Rng
) -> _Moments:
    d, step = function.d, max(64, (1 << 22) // function.d)
    ones, sums, joint = 0, np.zeros(d), np.zeros(d)
    for start in range(0, n, step):
        x = component.sample(min(step, n - start), rng)
        y = function.evaluate(x)
        totals = np.array([np.ones_like(y), y], dtype=np.float32) @ x.astype(np.float32)
        ones, sums, joint = ones + int(y.sum()), sums + totals[0], joint + totals[1]
    m, p, both = ones / n, sums / n, joint / n
    covariance = (both - m * p) * n / (n - 1)
    # The mean of (y - m)^2 (x - p)^2, from the four cells of their table.
    fourth = (1 - m) ** 2 * (both * (1 - p) ** 2 + (m - both) * p**2)
    fourth += m**2 * ((p - both) * (1 - p) ** 2 + (1 - m - p + both) * p**2)
    variance = np.maximum(fourth - (both - m * p) ** 2, 0) / n + 1 / n**2
    others = np.setdiff1d(np.arange(d), inputs)
    if (product := as_products(component)) is not None:
        covariance[others] = 0  # independent of the label, whatever the sample says
        return _Moments(m, product[0][0], covariance, covariance, variance)
    if not len(others):
        return _Moments(m, p, covariance, covariance, variance)
    excess = covariance - covariance[others].mean()
    return _Moments(m, p, covariance, excess, variance + variance[others].mean())
