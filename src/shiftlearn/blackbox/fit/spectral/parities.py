"""Finding the parities that correlate with the labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.blackbox.design.layout import Batch, Role
from shiftlearn.blackbox.fit.formulas.bitsets import parity_of
from shiftlearn.blackbox.fit.spectral.decoding import propagate_beliefs, solve_ordered
from shiftlearn.blackbox.fit.spectral.screening import Screen
from shiftlearn.core.bits import Array, Bits, Rng, bits_of, cells, signs

_MOST_UNKNOWNS = 4096
_MOST_PEELED = 40
_ELIMINATION_WORK = 4e8  # in cubed unknowns, for each search
_LIGHT = 16  # belief propagation gets nowhere on rows with more 1s than this


def heavy_parities(x: Bits, y: Bits, screen: Screen, inputs: Array, count: int) -> list[Array]:
    """The largest Fourier coefficients over `inputs`, beside those that enter by XOR."""
    linear = screen.linear
    size = int(np.clip(len(y).bit_length() + 4, 10, 19))
    # Spare room goes to the least certain of the XOR inputs.
    sure = linear[np.argsort(screen.z[linear])]
    others = inputs[~np.isin(inputs, linear)]
    clear = others[: max(size - len(sure), int((screen.z[others] > 3).sum()))]
    inputs = np.concatenate([clear, sure])[:size]
    histogram = np.bincount(cells(x[:, inputs]), signs(y ^ parity_of(x, linear)), 1 << len(inputs))
    spectrum = np.abs(walsh_hadamard(histogram.astype(np.float32)))
    heavy = np.flatnonzero(spectrum >= min(spectrum.max(), 5 * np.sqrt(len(y))))
    heavy = heavy[np.argsort(-spectrum[heavy], kind="stable")[:count]]
    return [np.setxor1d(linear, inputs[s >> np.arange(len(inputs)) & 1 == 1]) for s in heavy]


def dominant_parity(batch: Batch, y: Bits, rng: Rng, effort: float = 1.0) -> Array | None:
    """A parity of any size that explains most labels, from sparse or from independent rows."""
    n, d = batch.x.shape
    tried = []
    if len(near := np.flatnonzero(batch.roles == Role.NEAR)[: 40 * d + 400]):
        centre = (batch.x[near].mean(axis=0) > 0.5).astype(np.uint8)
        sparse = _with_constant(batch.x[near] ^ centre)
        if sparse.sum() < _LIGHT * len(near):
            tried.append(bits_of(propagate_beliefs(sparse, y[near])))
    pool = np.flatnonzero(batch.roles != Role.WALK)
    if d < min(len(pool), _MOST_UNKNOWNS):
        # Information sets: sooner or later, d + 1 random rows hold at most one wrong label.
        for _ in range(int(np.clip(effort * _ELIMINATION_WORK / d**3, 1, 150 * effort))):
            rows = rng.choice(pool, min(len(pool), 3 * d + 60), replace=False)
            equations = _with_constant(batch.x[rows])
            tried.append(solve_ordered(equations, signs(y[rows])))
    if not tried:
        return None
    rows = rng.permutation(n)[: 8 * d + 400]
    answers = _with_constant(batch.x[rows]).astype(np.float32) @ np.array(tried, np.float32).T
    fits = signs(y[rows]) @ signs(answers.astype(np.int64) & 1) / len(rows)
    # Choosing among 2^d parities buys a correlation of about this much on labels of pure noise.
    if fits.max() ** 2 * len(rows) < min(1.4 * d + 20, 0.5 * len(rows)):
        return None
    return np.flatnonzero(tried[int(np.argmax(fits))][:d])


def _with_constant(x: Bits) -> Bits:
    return np.column_stack([x, np.ones(len(x), dtype=np.uint8)])


@dataclass(frozen=True, eq=False)
class _Cosets:
    """One walk of cosets, restricted to the inputs that keep its structure."""

    rows: Array  # (steps, points), with -1 where the label is missing
    inputs: Array
    equations: Bits  # the coset's basis, then each step's offset with a constant 1


def peel_parities(batch: Batch, y: Bits) -> list[Array]:
    """Parities of any size with large coefficients, by hashing them into the bins of cosets.

    Bin k of a coset's transform sums the coefficients of the sets that hash to k, each signed by
    its parity on the coset's offset. So a bin's signs along the walk are equations for its set.
    """
    walks = list(_coset_walks(batch))
    check = np.ones(len(y), dtype=bool)
    for walk in walks:
        check[walk.rows[walk.rows >= 0]] = False
    if not walks or check.sum() < 16:
        return []
    x_check = batch.x[check]
    found: list[Array] = []
    basis = [np.ones(len(y), dtype=np.float32)]
    residual = signs(y) - signs(y).mean()
    allowed = max(2, min(24, int(_ELIMINATION_WORK / batch.x.shape[1] ** 3)))
    for _ in range(5):
        known = len(found)
        for walk in walks:
            for inputs in _decode_bins(walk, residual, allowed):
                # With few spare equations any bin can be solved, so other rows must agree.
                left = residual[check]
                z = left @ signs(parity_of(x_check, inputs)) / np.sqrt(left @ left + 1e-9)
                if abs(z) > 3.7 and len(found) < _MOST_PEELED:
                    found.append(inputs)
                    basis.append(signs(parity_of(batch.x, inputs), np.float32))
                    residual = residual - basis[-1] * (residual @ basis[-1]) / len(y)
        if len(found) == known:
            break
        residual = signs(y) - _fourier_weights(np.array(basis), y) @ np.array(basis)
    return found


def _fourier_weights(basis: Array, y: Bits) -> Array:
    """The least-squares weights of rows of signs."""
    gram = (basis @ basis.T).astype(np.float64) + 1e-2 * np.eye(len(basis))
    return np.linalg.solve(gram, basis @ signs(y, np.float32))


def _decode_bins(walk: _Cosets, residual: Array, allowed: int) -> Iterator[Array]:
    bins = walsh_hadamard(np.where(walk.rows >= 0, residual[walk.rows], 0))
    b = walk.rows.shape[1].bit_length() - 1
    certain = 1 + np.abs(bins).sum(axis=0).max()
    for k in np.argsort(-(bins**2).sum(axis=0))[:allowed]:
        soft = np.concatenate([certain * signs(k >> np.arange(b) & 1), bins[:, k]])
        yield walk.inputs[solve_ordered(walk.equations, soft)[:-1] == 1]


def _coset_walks(batch: Batch) -> Iterator[_Cosets]:
    """Read each walk's basis and offsets back from its rows, some of which may be gone."""
    walking = np.flatnonzero(batch.roles == Role.WALK)
    for chain in np.unique(batch.places[walking, 0]):
        own = walking[batch.places[walking, 0] == chain]
        step = np.unique(batch.places[own, 1], return_inverse=True)[1]
        point = batch.places[own, 2]
        b = int(point.max()).bit_length()
        if not 0 < b <= 8 or step.max() < 8:
            continue
        rows = np.full((step.max() + 1, 1 << b), -1)
        rows[step, point] = own
        shared = (rows >= 0) & (rows[:, :1] >= 0)
        if not shared.any(axis=0).all():
            continue
        witness = shared.argmax(axis=0)
        span = batch.x[rows[witness, np.arange(1 << b)]] ^ batch.x[rows[witness, 0]]
        offsets = np.empty((len(rows), batch.x.shape[1]), dtype=np.uint8)
        offsets[step] = shifted = batch.x[own] ^ span[point]
        inputs = np.flatnonzero((shifted == offsets[step]).all(axis=0) & span.any(axis=0))
        if 0 < len(inputs) < min(len(rows) + b, _MOST_UNKNOWNS):
            basis = np.pad(span[1 << np.arange(b)][:, inputs], ((0, 0), (0, 1)))
            yield _Cosets(rows, inputs, np.vstack([basis, _with_constant(offsets[:, inputs])]))
