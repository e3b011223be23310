"""From the names of a model and an optimiser to the fastest engine that can train them."""

import importlib.util
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from shiftlearn.core import registry
from shiftlearn.core.bits import Array, Rng
from shiftlearn.core.errors import InputError, missing_extra
from shiftlearn.core.spec import Spec, all_arguments, arguments, build, look_up, parse_spec
from shiftlearn.nets import models, optimizers
from shiftlearn.nets.sgd import Adam, Engine, Sgd, State, initial_parameters, perceptron

Tensors = Mapping[str, Array]

_CAN_TRAIN = {
    "fused": "a ReLU mlp with sgd, adam or adamw",
    "numpy": "an mlp with sgd, adam or adamw",
    "torch": "anything",
}


@dataclass(frozen=True)
class Part:
    """A registered factory with the values of its keys, or a user's callable, which has no spec."""

    factory: Callable[..., Any]
    keys: Mapping[str, Any]
    spec: Spec | None = None

    @staticmethod
    def of(kind: registry.Kind, given: Any, flags: Mapping[str, Any] | None = None) -> "Part":
        """`flags` give values to the keys of their names that the spec leaves out."""
        if callable(given):
            return Part(given, {})
        if not isinstance(given, str):
            raise InputError(f"{kind} must be a name or a function, not {type(given).__name__}")
        factory = registry.find(kind, (spec := parse_spec(given)).name)
        return Part(factory, all_arguments(factory, spec) | arguments(factory, spec, flags), spec)

    def __call__(self, *context: Any) -> Any:
        if self.spec is None:
            return self.factory(*context)
        return build(self.factory, self.spec, *context, defaults=self.keys)


class Recipe:
    """A model, an optimiser and where they run: all that makes an engine but for the weights."""

    def __init__(
        self,
        model: Part,
        widths: tuple[int, ...],
        optimizer: Part,
        step: Sgd,
        engine: str = "auto",
        device: str = "cpu",
        precision: str = "float32",
    ) -> None:
        """`step` gives the rate, the batch and the loss. `widths` are those of an mlp."""
        self.model, self.optimizer, self.device = model, optimizer, device
        self.widths = widths if model.factory is models.mlp else None
        self.activation: str | None = model.keys["activation"] if self.widths else None
        if self.widths and not model.keys["scale"] > 0:
            raise InputError(f"in '{model.spec}', scale must be above 0")
        self.knows_optimizer = known = optimizer.factory in (
            optimizers.sgd,
            optimizers.adam,
            optimizers.adamw,
        )
        self.sgd = _rule(step, optimizer) if known else step
        able = ["torch"]
        if known and self.widths and device == "cpu":
            able[:0] = ["fused", "numpy"] if self.activation == "relu" else ["numpy"]
        self.engine = able[0] if engine == "auto" else engine
        can_train = look_up(self.engine, _CAN_TRAIN | {"auto": ""}, "engine")
        if self.engine != "torch" and device != "cpu":
            raise InputError(f"only the torch engine runs on the device '{device}'")
        if self.engine not in able:
            raise InputError(
                f"the {engine} engine trains only {can_train}. This needs the {able[0]} engine."
            )
        self.bfloat16 = look_up(precision, {"float32": False, "bfloat16": True}, "precision")
        if self.bfloat16 and (self.engine != "fused" or len(widths) < 2):
            raise InputError(
                "bfloat16 is for a ReLU mlp of two or more hidden layers, on the fused engine. "
                "With one hidden layer, float32 is faster."
            )

    def start(
        self, d: int, rng: Rng, weights: Tensors | None = None, saved: Tensors | None = None
    ) -> Engine:
        """An engine at random weights, or at `weights`, or where another's were `saved`."""
        parameters = []
        if self.widths:
            parameters = initial_parameters(d, self.widths, rng, self.model.keys["scale"])
            fresh = perceptron(parameters, "relu", real=False).tensors()
            weights = fresh if weights is None else fitting(weights, fresh)
            parameters = list(weights.values())
        if self.engine == "torch":
            return self._torch_engine(d, int(rng.integers(2**63)), weights, saved)
        state = State.of_tensors(saved) if saved else State.at_rest(parameters, self.sgd)
        if self.engine == "numpy":
            from shiftlearn.nets.numpy_engine import NumpyEngine

            return NumpyEngine(state, self.sgd, str(self.activation))
        if len(parameters) == 4:
            from shiftlearn.nets.fused.shallow import ShallowEngine

            return ShallowEngine(state, self.sgd)
        from shiftlearn.nets.fused.deep import DeepEngine

        return DeepEngine(state, self.sgd, self.bfloat16)

    def _torch_engine(
        self, d: int, seed: int, weights: Tensors | None, saved: Tensors | None
    ) -> Engine:
        require_torch()
        from torch import nn

        from shiftlearn.nets.pytorch.engine import TorchEngine

        if isinstance(self.model.factory, nn.Module):
            raise InputError(
                "module must be a function from d to a new nn.Module, one for each run"
            )

        def make_optimizer(parameters: Any) -> Any:
            return self.optimizer(parameters, *[self.sgd.lr] * bool(self.optimizer.spec))

        make_module = partial(self.model, d, *[self.widths] * bool(self.widths))
        engine = TorchEngine(
            d, make_module, make_optimizer, self.sgd, self.device, seed, self.activation
        )
        if saved:
            engine.restore(saved)
        elif weights is not None:
            engine.load_weights(fitting(weights, engine.function().tensors()))
        return engine


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise missing_extra("the torch engine", "torch")


def fitting(weights: Tensors, model: Tensors) -> dict[str, Array]:
    """Copies of `weights` in the order and the types of the model's own, which they must match."""
    for name in (*model, *weights):
        given, own = (
            f"shape {side[name].shape}" if name in side else "no such tensor"
            for side in (weights, model)
        )
        if given != own:
            raise InputError(
                f"the weights to start from do not fit: for {name} they have {given}, and the "
                f"model has {own}. Use the inputs, --net and --model that they were trained with."
            )
    return {name: weights[name].astype(own.dtype) for name, own in model.items()}


def _rule(step: Sgd, optimizer: Part) -> Sgd:
    keys, adam = dict(optimizer.keys), None
    momentum, decay = keys.pop("momentum", 0.0), keys.pop("weight_decay")
    if optimizer.factory is not optimizers.sgd:
        adam = Adam(**keys, decoupled=optimizer.factory is optimizers.adamw)
    return Sgd(step.lr, step.batch, step.loss, momentum, decay, adam)
