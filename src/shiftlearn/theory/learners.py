"""Importing this registers the papers' learners."""

# ruff: noqa: F401
from shiftlearn.theory.query import (
    dnf_queries,
    junta_queries,
    junta_walk,
    kushilevitz_mansour,
    lstar,
    tree_queries,
)
from shiftlearn.theory.shift import (
    circuit_decode,
    circuit_sgd,
    junta_covariance,
    junta_csq,
    parity_correlation,
    parity_layerwise,
    sgd,
)
from shiftlearn.theory.statistical import block_dnf_sq, conjunction_agnostic
