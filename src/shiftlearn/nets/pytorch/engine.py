"""Training any `nn.Module` with any optimiser."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftlearn.core.bits import Array, Bits, bits_of, signs
from shiftlearn.core.errors import InputError
from shiftlearn.functions.base import BooleanFunction
from shiftlearn.nets.pytorch.losses import mean_loss
from shiftlearn.nets.sgd import Engine, Sgd, State

_SCORED_AT_ONCE = 8192


def checked_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"PyTorch cannot use the device '{name}' ({cause}). Try cpu.") from None


def relu_network(parameters: list[Array]) -> nn.Module:
    layers: list[nn.Module] = []
    for weights, biases in zip(parameters[::2], parameters[1::2], strict=True):
        linear = nn.Linear(weights.shape[1], len(weights), device="meta")
        linear.weight, linear.bias = (nn.Parameter(torch.tensor(a)) for a in (weights, biases))
        layers += [linear, nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class ModuleFunction(BooleanFunction):
    """A module that reads signs, and gives bit 1 where its output is negative."""

    def __init__(self, module: nn.Module, d: int) -> None:
        super().__init__(d)
        self.module = module

    def evaluate(self, x: Bits) -> Bits:
        return bits_of(_scores(self.module, x))

    def reads(self) -> Array:
        return np.arange(self.d)


class TorchEngine(Engine):
    def __init__(
        self,
        module: nn.Module,
        sgd: Sgd,
        device: str = "cpu",
        optimizer: Callable[[Any], torch.optim.Optimizer] | None = None,
    ) -> None:
        self.module = module.to(checked_device(device))
        self.parameters = list(self.module.parameters())
        if not self.parameters:
            raise InputError("the module has no parameters to train")
        self._sgd = sgd
        if optimizer:
            self._optimizer = optimizer(self.parameters)
        else:
            self._optimizer = torch.optim.SGD(
                self.parameters, sgd.lr, sgd.momentum, weight_decay=sgd.weight_decay
            )

    @staticmethod
    def of_state(state: State, sgd: Sgd, device: str = "cpu") -> "TorchEngine":
        engine = TorchEngine(relu_network(state.parameters), sgd, device)
        engine.load(*([torch.tensor(a) for a in part] for part in vars(state).values()))
        return engine

    def load(self, parameters: list[Tensor], velocities: list[Tensor]) -> None:
        for own, value, velocity in zip(self.parameters, parameters, velocities, strict=True):
            own.data.copy_(value)
            self._optimizer.state[own]["momentum_buffer"] = velocity.to(own, copy=True)

    def velocities(self) -> list[Tensor]:
        kept = (self._optimizer.state.get(p, {}).get("momentum_buffer") for p in self.parameters)
        pairs = zip(self.parameters, kept, strict=True)
        return [torch.zeros_like(p) if velocity is None else velocity for p, velocity in pairs]

    def train(self, x: Bits, y: Bits) -> Array:
        inputs, labels = (_signs_for(self.module, bits).split(self._sgd.batch) for bits in (x, y))
        losses = []
        self.module.train()
        for rows, wanted in zip(inputs, labels, strict=True):
            loss = mean_loss(self._sgd.loss, _outputs(self.module, rows), wanted)
            self._optimizer.zero_grad()
            loss.backward()
            self._optimizer.step()
            losses.append(loss.detach())
        return _copied(torch.stack(losses))

    def scores(self, x: Bits) -> Array:
        return _scores(self.module, x)

    def state(self) -> State:
        return State(list(map(_copied, self.parameters)), list(map(_copied, self.velocities())))


class OwnModuleEngine(TorchEngine):
    """A user's module, with its own stream of PyTorch's randomness for dropout and the like."""

    def __init__(
        self,
        make_module: Callable[[int], nn.Module],
        d: int,
        seed: int,
        sgd: Sgd,
        device: str,
        optimizer: Callable[[Any], torch.optim.Optimizer] | None,
    ) -> None:
        if isinstance(make_module, nn.Module) or not callable(make_module):
            raise InputError(
                "module must be a function from d to a new nn.Module, one for each run"
            )
        self._d = d
        self._random_state = torch.Generator().manual_seed(seed).get_state()
        with self._own_randomness():
            super().__init__(make_module(d), sgd, device, optimizer)

    def train(self, x: Bits, y: Bits) -> Array:
        with self._own_randomness():
            return super().train(x, y)

    def function(self) -> BooleanFunction:
        return ModuleFunction(self.module, self._d)

    @contextmanager
    def _own_randomness(self) -> Iterator[None]:
        with torch.random.fork_rng(devices=[]):
            torch.set_rng_state(self._random_state)
            yield
            self._random_state = torch.get_rng_state()


def _copied(tensor: Tensor) -> Array:
    return np.array(tensor.detach().float().cpu().numpy())


def _signs_for(module: nn.Module, bits: Bits) -> Tensor:
    return torch.from_numpy(signs(bits, np.int8)).to(next(module.parameters()))


def _outputs(module: nn.Module, rows: Tensor) -> Tensor:
    outputs: Tensor = module(rows)
    if outputs.numel() != len(rows):
        raise InputError(
            f"the module must give one number a row, but gave shape {tuple(outputs.shape)} "
            f"for {len(rows)} rows"
        )
    return outputs.reshape(-1)


def _scores(module: nn.Module, x: Bits) -> Array:
    module.eval()
    with torch.no_grad():
        pieces = _signs_for(module, x).split(_SCORED_AT_ONCE)
        return _copied(torch.cat([_outputs(module, rows) for rows in pieces]))
