"""The stage for a choice between parities: a small tree with a different parity at each leaf.

No single row shows such a tree's splits. On the right side of one, though, fewer inputs change the
label, and each does so more often, which the steps of a walk show.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftlearn.blackbox.design.layout import Batch
from shiftlearn.blackbox.fit.formulas.bitsets import parity_of
from shiftlearn.blackbox.fit.formulas.candidate import Candidate
from shiftlearn.blackbox.fit.spectral.parities import dominant_parity, heavy_parities
from shiftlearn.blackbox.fit.spectral.screening import Screen, Screener
from shiftlearn.blackbox.fit.stages.problem import FitProblem
from shiftlearn.blackbox.fit.stages.settings import Settings
from shiftlearn.core.bits import Array, Bits, seeded

_Leaf = tuple[Array, bool]  # a parity's inputs, and whether it is negated
_Tree = _Leaf | tuple[int, "_Tree", "_Tree"]  # an input, and the trees where it is 1 and 0


def try_choice_of_parities(problem: FitProblem) -> None:
    settings, screen = problem.settings, problem.screen
    # An input of a parity shows on the steps alone. Most inputs of other rules show on rows too.
    clear = screen.z > settings.clear
    hidden = clear & (screen.marginal < settings.clear)
    if 2 * hidden.sum() <= clear.sum() or not problem.misses_much():
        return
    # Screening is far quicker on the inputs that may matter alone.
    inputs = np.sort(screen.ranking[: settings.choice_inputs])
    batch = replace(problem.batch, x=problem.x[:, inputs])
    tree = _grow(problem, batch, problem.y, screen.z[inputs], settings.choice_depth)[0]
    found = _as_candidate(problem, tree, inputs) if len(tree) == 3 else None
    if found and found.errors < problem.best.errors:
        problem.best = min(problem.best, found, problem.improved(found), key=problem.length)


def _grow(
    problem: FitProblem, batch: Batch, y: Bits, above: Array, depth: int, hinted: Sequence[int] = ()
) -> tuple[_Tree, int]:
    """A tree for these rows, and its errors. `above` is each input's evidence at the parent.

    The parent's runners-up are `hinted`: an input that nearly won there often chooses here.
    """
    settings, x, screen = problem.settings, batch.x, Screener(batch)(y)
    evidence = (screen.z + above / 2) * (varies := x.min(axis=0) < x.max(axis=0))
    ranking = np.argsort(-evidence, kind="stable")
    ranking = ranking[varies[ranking]]
    leaf = _leaf(batch, y, screen, ranking, settings)
    errors = leaf[1]
    if not depth or errors < settings.noise_rate * len(y) or len(y) < settings.choice_rows:
        return leaf

    def sides(i: int) -> list[tuple[Batch, Bits]]:
        return [(batch.take(x[:, i] == bit), y[x[:, i] == bit]) for bit in (1, 0)]

    # An input that chooses changes the label more often than those that it chooses between.
    order = ranking[np.argsort(screen.theta[ranking], kind="stable")]
    splits = [i for i in order if screen.z[i] > settings.likely and i not in screen.linear]
    scores = {
        int(i): sum(_sharpness(Screener(rows)(labels)) for rows, labels in sides(i))
        for i in splits[: settings.choice_splits]
    }
    if not scores or max(scores.values()) < settings.choice_gain * np.median([*scores.values()]):
        return leaf
    first, *others = sorted(scores, key=scores.__getitem__, reverse=True)
    # The scores are noisy, so the runners-up are tried too, with two leaves.
    rivals = dict.fromkeys(i for i in [*hinted, *others[:2]] if i != first and varies[i])
    best: tuple[_Tree, int] = leaf
    for split, below in [(first, depth - 1), *((i, 0) for i in rivals)]:
        (high, a), (low, b) = (
            _grow(problem, *side, evidence, below, others[:2]) for side in sides(split)
        )
        if a + b < best[1] - np.sqrt(len(y)):
            best = (split, high, low), a + b
        if best[1] < settings.noise_rate * len(y):
            break
    return best


def _leaf(
    batch: Batch, y: Bits, screen: Screen, ranking: Array, settings: Settings
) -> tuple[_Leaf, int]:
    """The screen's parity, or one that is decoded from the rows over the likeliest inputs."""

    def scored(inputs: Array) -> tuple[_Leaf, int]:
        misses = int((parity_of(batch.x, inputs) ^ y).sum())
        return (inputs, 2 * misses > len(y)), min(misses, len(y) - misses)

    best = scored(np.intersect1d(heavy_parities(batch.x, y, screen, ranking, 1)[0], ranking))
    for width, effort in settings.leaf_decoding:
        if best[1] < settings.noise_rate / 2 * len(y) or not len(likely := ranking[:width]):
            break
        narrow = replace(batch, x=batch.x[:, likely])
        if (found := dominant_parity(narrow, y, seeded(width, "leaf"), effort)) is not None:
            best = min(best, scored(np.sort(likely[found])), key=lambda leaf: leaf[1])
    return best


def _sharpness(screen: Screen) -> float:
    """It grows as the changes of the label gather on fewer inputs."""
    return float(((1 - screen.theta) * screen.z * (screen.z > 3)).sum())


def _as_candidate(problem: FitProblem, tree: _Tree, inputs: Array) -> Candidate | None:
    if len(tree) == 2:
        return problem.rows.parity(inputs[tree[0]], negate=tree[1])
    high, low = (_as_candidate(problem, side, inputs) for side in tree[1:])
    return problem.rows.choice(int(inputs[tree[0]]), high, low) if high and low else None
