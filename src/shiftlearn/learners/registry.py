"""Every learner, by the name that `--method` takes."""

from collections.abc import Mapping
from typing import Any

from shiftlearn.learners.adapters import adapt
from shiftlearn.learners.base import Learner
from shiftlearn.spec import Spec, build, keys_of, load, look_up, parse_spec

LEARNERS = {
    "auto": "learners.batch.methods:Auto",
    "parity": "learners.batch.methods:ParityMethod",
    "fourier": "learners.batch.methods:FourierMethod",
    "parity-correlation": "learners.parity_correlation:ParityCorrelation",
    "parity-layerwise": "learners.parity_layerwise:ParityLayerwise",
    "parity-fpds": "learners.parity_layerwise:ParityFpds",
    "junta-csq": "learners.junta_csq:JuntaCsq",
    "junta-covariance": "learners.junta_covariance:JuntaCovariance",
    "circuit-decode": "learners.circuit_decode:CircuitDecode",
    "circuit-sgd": "learners.circuit_sgd:CircuitSgd",
    "junta-queries": "learners.junta_queries:JuntaQueries",
    "tree-queries": "learners.tree_queries:TreeQueries",
    "dnf-queries": "learners.dnf_queries:DnfQueries",
    "junta-walk": "learners.junta_walk:JuntaWalk",
    "kushilevitz-mansour": "learners.kushilevitz_mansour:KushilevitzMansour",
    "lstar": "learners.lstar:LStar",
    "conjunction-agnostic": "learners.conjunction_agnostic:ConjunctionAgnostic",
    "block-dnf-sq": "learners.block_dnf_sq:BlockDnfSq",
}


def make_learner(method: str, public: Mapping[str, Any] | None = None) -> Learner:
    """The learner that a spec names. `public` holds the parameters of the target's family.

    Every method also takes the keys of `adapt`, which change the way that it gets its data.
    """
    spec = parse_spec(method)
    factory = load(look_up(spec.name, LEARNERS, "method"))
    shared = {key: value for key, value in spec.params.items() if key in keys_of(adapt)}
    own = {key: value for key, value in spec.params.items() if key not in shared}
    learner: Learner = build(factory, Spec(spec.name, own), defaults=public)
    return build(adapt, Spec(spec.name, shared), learner)
