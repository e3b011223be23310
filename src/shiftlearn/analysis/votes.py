"""Small pieces that the query learners share: truth tables, neighbours and parities."""

import numpy as np

from shiftlearn.core.bits import Array, Bits, bits_of, cells, signs
from shiftlearn.functions.junta import Junta
from shiftlearn.functions.truth_tables import without_idle_inputs


def vote_margins(x: Bits, y: Bits, inputs: Array) -> Array:
    """For each pattern of the inputs, the rows labelled 0 less the rows labelled 1."""
    return np.bincount(cells(x[:, inputs]), signs(y), 1 << len(inputs))


def voted_junta(x: Bits, y: Bits, inputs: Array) -> Junta:
    """The majority label of each pattern, over only those of the inputs that change it."""
    inputs = np.sort(inputs)
    # Half a vote gives the commoner label to the patterns that are tied or unseen.
    table = bits_of(vote_margins(x, y, inputs) + (0.5 if 2 * int(y.sum()) <= len(y) else -0.5))
    return Junta(x.shape[1], *without_idle_inputs(inputs, table))


def with_neighbours(centres: Bits) -> Bits:
    """An array of shape (centres, d + 1, d): each centre, then it with each input flipped."""
    d = centres.shape[1]
    rows: Bits = centres[:, None] ^ np.eye(d + 1, d, -1, dtype=np.uint8)
    return rows


def parity_signs(x: Bits, sets: Bits) -> Array:
    """The (rows, sets) signs of the parities, in float32. A set is a row of d bits."""
    used = sets.any(axis=0)
    ones = x[:, used].astype(np.float32) @ sets[:, used].T.astype(np.float32)
    return signs(ones.astype(np.int32) & 1, np.float32)
