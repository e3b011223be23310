"""Models that average over many weak effects, for rules that have no short formula."""

from collections.abc import Sequence

import numpy as np

from shiftlearn.analysis.walsh import walsh_hadamard
from shiftlearn.core.bits import Array, Bits, bits_of, cells, signs
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.functions.boosted import BoostedTrees
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.parity import Parity
from shiftlearn.functions.vote import Vote

_LEAF_SCALE = 1024
_VOTE_SCALE = 64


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
    from scipy.special import expit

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
    """scikit-learn's boosted trees on some inputs and features, as a native function."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    d = x.shape[1]
    columns = np.column_stack([x[:, inputs], *(feature.evaluate(x) for feature in features)])
    signals = np.concatenate([inputs, d + np.arange(len(features))])
    model = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=rounds,
        max_leaf_nodes=40,
        max_bins=2,
        min_samples_leaf=10,
        l2_regularization=1.0,
        early_stopping=True,
        n_iter_no_change=8,
        random_state=0,
    ).fit(columns, y)
    # scikit-learn has no public view of these trees. A test compares the copy with its source.
    trees = [predictor.nodes for (predictor,) in model._predictors]
    roots = np.cumsum([0, *map(len, trees)])[:-1]
    nodes = np.concatenate(trees)
    leaf = nodes["is_leaf"] == 1
    shift = np.repeat(roots, list(map(len, trees)))
    table = np.column_stack(
        [signals[nodes["feature_idx"]], nodes["left"] + shift, nodes["right"] + shift]
    )
    values = np.rint(_LEAF_SCALE * nodes["value"] * leaf).astype(np.int64)
    threshold = round(-_LEAF_SCALE * model._baseline_prediction.item())
    return BoostedTrees(d, features, table * ~leaf[:, None], values, roots, threshold)
