"""From the spec that `--method` takes to a learner."""

from collections.abc import Mapping
from typing import Any

from shiftlearn.core import registry
from shiftlearn.core.spec import Spec, build, keys_of, parse_spec
from shiftlearn.oracles.learner import Learner
from shiftlearn.theory.adapters import adapt


def make_learner(method: str, public: Mapping[str, Any] | None = None) -> Learner:
    """The learner that a spec names. `public` holds the parameters of the target's family.

    Every method also takes the keys of `adapt`, which change the way that it gets its data.
    """
    spec = parse_spec(method)
    factory = registry.find("learner", spec.name)
    shared = {key: value for key, value in spec.params.items() if key in keys_of(adapt)}
    own = {key: value for key, value in spec.params.items() if key not in shared}
    learner: Learner = build(factory, Spec(spec.name, own), defaults=public)
    return build(adapt, Spec(spec.name, shared), learner)
