"""Locating a failure that needs some flags, and then strikes only now and then."""

import numpy as np
from scipy.special import xlogy

from shiftlearn.blackbox.fit.bitsets import pack
from shiftlearn.blackbox.fit.sketch import BITS_PER_LITERAL
from shiftlearn.core.bits import Array, Bits

_BEAM = 16
_LONGEST = 10


def likeliest_conjunction(x: Bits, y: Bits, inputs: Array) -> list[tuple[int, int]]:
    """The (input, value) pairs that best describe y, by a rate inside and a lower outside.

    It is a beam search, which adds one literal at a time.
    """
    columns = x[:, inputs].T
    literals, labels = pack(np.concatenate([1 - columns, columns])), pack(y)
    beam = {frozenset[int](): pack(np.ones_like(y))}
    best, most_saved = frozenset[int](), 0.0
    for length in range(1, _LONGEST + 1):
        saved = {
            term | {literal}: bits
            for term, rows in beam.items()
            for literal, bits in enumerate(_bits_saved(literals & rows, labels, len(y)).tolist())
            if literal not in term and bits > 0
        }
        if not (kept := sorted(saved, key=saved.__getitem__, reverse=True)[:_BEAM]):
            break
        if (net := saved[kept[0]] - BITS_PER_LITERAL * length) > most_saved:
            best, most_saved = kept[0], net
        beam = {term: np.bitwise_and.reduce(literals[list(term)]) for term in kept}
    return [(int(inputs[i % len(inputs)]), i // len(inputs)) for i in sorted(best)]


def _bits_saved(regions: Array, labels: Array, n: int) -> Array:
    """By giving each region its own rate of 1s, or 0 if that rate is not the higher."""
    inside, hits, ones = (
        np.bitwise_count(words).sum(axis=-1, dtype=np.int64)
        for words in (regions, regions & labels, labels)
    )
    saved = _bits(ones, n) - _bits(hits, inside) - _bits(ones - hits, n - inside)
    return np.where(hits * n > ones * inside, saved, 0)


def _bits(ones: Array, n: Array | int) -> Array:
    bits: Array = (xlogy(n, n) - xlogy(ones, ones) - xlogy(n - ones, n - ones)) / np.log(2)
    return bits
