"""Fast exact sampling from a mixture of product distributions."""

import numpy as np

from shiftlearn.bits import Array, Bits, Rng
from shiftlearn.jit import inline, kernel


class ProductSampler:
    """Spends one random byte on each bit.

    The byte is compared with the top 8 bits of the probability. Once in 256 times they tie and
    53 more bits decide, so a bias of 1/10,000 is as exact as one of 1/2.
    """

    def __init__(self, p: Array, weights: Array) -> None:
        """`p[c, i]` is the chance that bit i is 1 in the component with weight `weights[c]`."""
        top = np.minimum(np.floor(p * 256), 255)
        padding = ((0, 0), (0, -p.shape[1] % 8))
        self._d = p.shape[1]
        self._top = np.pad(top, padding).astype(np.uint8).view(np.uint64)
        self._rest = np.pad(p * 256 - top, padding)
        totals = np.cumsum(weights)
        self._edges = totals[:-1] / totals[-1]

    def sample(self, n: int, rng: Rng) -> Bits:
        seed = rng.integers(2**64, dtype=np.uint64)
        return _sample(n, self._d, self._top, self._rest, self._edges, seed)


_STRIDE = np.uint64(0x9E3779B97F4A7C15)
_HIGH = np.uint64(0x8080808080808080)
_BYTE_NUMBERS = np.uint64(0x0001020304050607)  # times 256^k, its top byte is k


@inline
def _random_word(seed: np.uint64, counter: int) -> np.uint64:
    """Word `counter` of SplitMix64, which has no serial state and so vectorises."""
    z = seed + np.uint64(counter) * _STRIDE
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def _random_fraction(seed: np.uint64, counter: int) -> float:
    return float(np.int64(_random_word(seed, counter) >> np.uint64(11))) * 2.0**-53


@kernel
def _sample(n: int, d: int, top: Array, rest: Array, edges: Array, seed: np.uint64) -> Bits:
    words = top.shape[1]
    batch = max(1, 1024 // words)
    x = np.empty((n, d), dtype=np.uint8)
    chosen = np.zeros(batch, dtype=np.int64)
    limits = np.empty(batch * words, dtype=np.uint64)
    ones = np.empty(batch * words, dtype=np.uint64)
    ties = np.empty(batch * words, dtype=np.uint64)
    tied_words = np.empty(batch * words + 1, dtype=np.int64)
    padded = ones.view(np.uint8)
    choice_seed, tie_seed = _random_word(seed, -1), _random_word(seed, -2)
    for start in range(0, n, batch):
        rows = min(batch, n - start)
        for r in range(rows):
            u, component = _random_fraction(choice_seed, start + r), 0
            for e in range(len(edges)):
                component += edges[e] <= u
            chosen[r] = component
            for w in range(words):
                limits[np.uint64(r * words + w)] = top[np.uint64(component), w]
        # Eight unsigned byte comparisons a word; each result is in its byte's top bit.
        for w in range(rows * words):
            a, b = _random_word(seed, start * words + w), limits[w]
            differ = a ^ b
            below = (~a & b) | (~differ & ~((a | _HIGH) - (b & ~_HIGH)))
            ones[w] = (below & _HIGH) >> np.uint64(7)
            ties[w] = ~(((differ & ~_HIGH) + ~_HIGH) | differ) & _HIGH
        count = 0
        for w in range(rows * words):
            tied_words[count] = w
            count += ties[w] != 0
        for w in tied_words[:count]:
            r, tied = w // words, ties[w]
            while tied:
                lowest = tied & (np.uint64(0) - tied)
                i = 8 * w + np.int64((lowest >> np.uint64(7)) * _BYTE_NUMBERS >> np.uint64(56))
                u = _random_fraction(tie_seed, 8 * start * words + i)
                padded[i] = u < rest[chosen[r], i - 8 * r * words]
                tied ^= lowest
        for r in range(rows):
            source, row = padded[8 * r * words :], x[start + r]
            for i in range(d):
                row[i] = source[i]
    return x
