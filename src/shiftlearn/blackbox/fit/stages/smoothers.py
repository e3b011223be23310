"""Models that average over many weak effects, for rules that have no short formula."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import Array, Bits, bits_of, cells, signs
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.boosted import BoostedTrees
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.parity import Parity
from shiftlearn.functions.vote import Vote

_LEAF_SCALE, _VOTE_SCALE = 1024, 64  # for rounding to whole numbers, which add up exactly
_LEAVES, _LEARNING_RATE, _RIDGE, _LEAST_LEAF, _PATIENCE = 40, 0.15, 1.0, 10, 8


def spectral_table(x: Bits, y: Bits, inputs: Array) -> Junta:
    """A truth table whose unseen cells are filled in from its large Fourier coefficients.

    Each round shrinks the spectrum of the present table towards sparsity, transforms back, and
    pushes the result to ±1 and to the labels: the table must be both sparse and Boolean.
    """
    size = 1 << len(inputs)
    index = cells(x[:, inputs])
    votes = np.bincount(index, signs(y), size).astype(np.float32)
    seen = np.bincount(index, minlength=size) > 0
    coverage = float(seen.mean())
    known = np.tanh(1.3 * votes)
    smooth = np.zeros(size, dtype=np.float32)
    for _ in range(8):
        guess = np.clip(1.3 * smooth, -1, 1)
        surprise = np.where(seen, known - guess, 0).astype(np.float32)
        spectrum = walsh_hadamard(guess + surprise / coverage) / size
        blur = float(surprise @ surprise) * (1.1 - coverage) / (coverage * size) ** 2
        spectrum *= np.maximum(0, 1 - 7 * blur / (spectrum**2 + 1e-12))
        smooth = walsh_hadamard(spectrum)
    return Junta(x.shape[1], inputs, bits_of(2 * smooth + 1.3 * votes))


def weighted_vote(x: Bits, y: Bits, inputs: Array) -> Vote:
    """Logistic regression, with its weights rounded to whole numbers."""
    columns = np.column_stack([x[:, inputs], np.ones(len(x), dtype=np.uint8)]).astype(np.float32)
    weights = np.zeros(len(inputs) + 1)
    for _ in range(6):
        chance = expit(columns @ weights.astype(np.float32))
        hessian = (columns.T * (chance * (1 - chance))) @ columns + np.eye(len(weights))
        weights += np.linalg.solve(hessian, columns.T @ (y - chance) - weights)
    scaled = weights * _VOTE_SCALE / (np.abs(weights[:-1]).max() + 1e-6)
    whole = np.rint(scaled[:-1]).astype(np.int64)
    # Rounding shifts the mean of the sum, and the threshold moves with it.
    threshold = int(np.ceil((whole - scaled[:-1]) @ columns[:, :-1].mean(axis=0) - scaled[-1]))
    voters = [Parity(x.shape[1], [i]) for i in inputs[whole != 0]] or [Parity(x.shape[1], [])]
    return Vote(x.shape[1], voters, whole[whole != 0] if whole.any() else [0], threshold)


def boosted_trees(
    x: Bits, y: Bits, inputs: Array, features: Sequence[BooleanFunction], rounds: int
) -> BoostedTrees:
    """Newton boosting on some inputs and features, until a tenth of the rows stop gaining."""
    # scikit-learn's histogram trees are private, and its public trees took 5 to 7 times as long.
    d, checking = x.shape[1], np.arange(len(y)) % 10 == 0
    parts = (feature.evaluate(x) for feature in features)
    columns = np.ascontiguousarray(np.column_stack([x[:, inputs], *parts]), dtype=np.float32)
    signals = np.concatenate([inputs, d + np.arange(len(features))])
    prior = np.log(y.mean() / (1 - y.mean()))
    scores, values = np.full(len(y), prior), []
    losses: list[float] = []
    roots: list[int] = []
    nodes: list[tuple[int, int, int]] = []
    while len(roots) < rounds and (not losses or len(losses) - np.argmin(losses) <= _PATIENCE):
        chance = expit(scores)
        terms = np.column_stack([y - chance, chance * (1 - chance), np.ones(len(y))])
        terms = (terms * ~checking[:, None]).astype(np.float32)
        roots.append(root := len(nodes))
        for rows, column, child in _newton_tree(columns, terms):
            if child:
                nodes.append((signals[column], root + child, root + child + 1))
                values.append(0)
                continue
            gradient, hessian, _ = terms[rows].sum(axis=0)
            nodes.append((0, 0, 0))
            values.append(round(_LEAF_SCALE * _LEARNING_RATE * gradient / (hessian + _RIDGE)))
            scores[rows] += values[-1] / _LEAF_SCALE
        losses.append(np.logaddexp(0, signs(y[checking]) * scores[checking]).sum())
    return BoostedTrees(d, features, nodes, values, roots, round(-_LEAF_SCALE * prior))


def _newton_tree(columns: Array, terms: Array) -> list[tuple[Array, int, int]]:
    """Each node's rows, best column and first child, which is 0 for a leaf. Best splits go first.

    `terms` holds each row's gradient, its second derivative and its count.
    """
    nodes: list[tuple[Array, int, int]] = []
    leaves: dict[int, tuple[float, Array]] = {}

    def sums(rows: Array) -> Array:
        on = terms[rows].T @ columns[rows]
        return np.stack([terms[rows].sum(axis=0)[:, None] - on, on], axis=1)

    def add(rows: Array, sides: Array) -> None:
        gradient, hessian, count = sides
        gains = (gradient**2 / (hessian + _RIDGE)).sum(axis=0) * (count >= _LEAST_LEAF).all(axis=0)
        unsplit = gradient[:, 0].sum() ** 2 / (hessian[:, 0].sum() + _RIDGE)
        leaves[len(nodes)] = gains.max() - unsplit, sides
        nodes.append((rows, int(gains.argmax()), 0))

    add(everything := np.arange(len(terms)), sums(everything))
    while len(leaves) < _LEAVES and leaves[node := max(leaves, key=lambda n: leaves[n][0])][0] > 0:
        (rows, column, _), (_, sides) = nodes[node], leaves.pop(node)
        nodes[node] = rows, column, len(nodes)
        on = columns[rows, column] > 0
        smaller = sums(fewer := min(halves := (rows[~on], rows[on]), key=len))
        for half in halves:
            add(half, smaller if half is fewer else sides - smaller)
    return nodes
