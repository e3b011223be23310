"""Choosing an engine."""

import importlib.util

from shiftlearn.core.errors import missing_extra
from shiftlearn.core.spec import look_up
from shiftlearn.nets.sgd import Engine, Sgd, State

ENGINES = {"auto": "fused", "fused": "fused", "numpy": "numpy", "torch": "torch"}


def resolve_engine(name: str, device: str = "cpu") -> str:
    """The engine that a name stands for. On a CPU the fused one is the fastest at every depth."""
    return "torch" if name == "auto" and device != "cpu" else look_up(name, ENGINES, "engine")


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise missing_extra("the torch engine", "torch")


def make_engine(name: str, state: State, sgd: Sgd, device: str = "cpu") -> Engine:
    if name == "numpy":
        from shiftlearn.nets.numpy_engine import NumpyEngine

        return NumpyEngine(state, sgd)
    if name == "torch":
        require_torch()
        from shiftlearn.nets.pytorch.engine import TorchEngine

        return TorchEngine.of_state(state, sgd, device)
    if len(state.parameters) == 4:
        from shiftlearn.nets.fused.shallow import ShallowEngine

        return ShallowEngine(state, sgd)
    from shiftlearn.nets.fused.deep import DeepEngine

    return DeepEngine(state, sgd)
