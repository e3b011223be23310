"""Solving noisy linear equations over GF(2)."""

import numpy as np

from shiftlearn.blackbox.fit.formulas.bitsets import pack
from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.jit import kernel


def solve_ordered(equations: Bits, soft: Array) -> Bits:
    """The unknowns whose parities best match the signs of `soft`, by ordered statistics.

    The most reliable independent equations are solved exactly, then with each of them negated in
    turn, and the solution that breaks the least weight of the others wins.
    """
    order = np.argsort(-np.abs(soft), kind="stable")
    k = equations.shape[1]
    generator = pack(equations[order].T)
    matrix = np.hstack([generator, pack(np.eye(k, dtype=np.uint8))])
    solution = _reprocess(matrix, soft[order].astype(np.float64))[generator.shape[1] :]
    return np.unpackbits(solution.view(np.uint8), count=k, bitorder="little")


@kernel
def _reprocess(matrix: Array, soft: Array) -> Array:
    k, words = matrix.shape
    one = np.uint64(1)
    pivots = np.empty(k, dtype=np.int64)
    rank = 0
    for column in range(len(soft)):
        word, bit = column >> 6, one << np.uint64(column & 63)
        row = rank
        while row < k and not matrix[row, word] & bit:
            row += 1
        if row == k:
            continue
        for w in range(words):
            matrix[row, w], matrix[rank, w] = matrix[rank, w], matrix[row, w]
        pivot = matrix[rank].copy()
        for row in range(k):
            if row != rank and matrix[row, word] & bit:
                for w in range(words):
                    matrix[row, w] ^= pivot[w]
        pivots[rank] = column
        rank += 1
    solution = np.zeros(words, dtype=np.uint64)
    for row in range(rank):
        if soft[pivots[row]] < 0:
            for w in range(words):
                solution[w] ^= matrix[row, w]
    agreement = np.empty(len(soft))
    for column in range(len(soft)):
        bit = solution[column >> 6] >> np.uint64(column & 63) & one
        agreement[column] = -soft[column] if bit else soft[column]
    best, chosen = 0.0, -1
    for row in range(rank):
        change = 0.0
        for column in range(len(soft)):
            change += agreement[column] * (matrix[row, column >> 6] >> np.uint64(column & 63) & one)
        if change < best:
            best, chosen = change, row
    if chosen >= 0:
        for w in range(words):
            solution[w] ^= matrix[chosen, w]
    return solution


def propagate_beliefs(equations: Bits, y: Bits) -> Array:
    """Each unknown's log-odds of being 0, given sparse equations with noisy right sides."""
    rows, unknowns = np.nonzero(equations)
    starts = np.searchsorted(rows, np.arange(len(y) + 1))
    return _propagate(starts, np.ascontiguousarray(unknowns), y, equations.shape[1])


@kernel
def _propagate(starts: Array, unknowns: Array, y: Bits, k: int) -> Array:
    beliefs, messages, leanings = np.zeros(k), np.zeros(len(unknowns)), np.zeros(len(unknowns))
    for _ in range(40):
        for row in range(len(y)):
            product = -0.84 if y[row] else 0.84  # as if 8% of labels were wrong; not critical
            for e in range(starts[row], starts[row + 1]):
                beliefs[unknowns[e]] -= messages[e]
                leaning = np.tanh(beliefs[unknowns[e]] / 2)
                leanings[e] = leaning if abs(leaning) > 1e-9 else 1e-9
                product *= leanings[e]
            for e in range(starts[row], starts[row + 1]):
                messages[e] = 2 * np.arctanh(product / leanings[e])
                beliefs[unknowns[e]] += messages[e]
    return beliefs
