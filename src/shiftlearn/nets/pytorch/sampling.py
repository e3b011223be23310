"""Sampling and labelling on a PyTorch device."""

import numpy as np
import torch
from torch import Tensor

from shiftlearn.core.bits import Array, seeded
from shiftlearn.functions.netlist import XOR, Netlist

_BYTES_AT_ONCE = 1 << 28


class DeviceExamples:
    """Rows from a mixture of products, with their noise, in fixed blocks as on the host."""

    def __init__(self, p: Array, weights: Array, noise: float, seed: int, device: str) -> None:
        # Float64, so that a small bias is not rounded to a multiple of 2^-24.
        self._p = torch.tensor(p, device=device)
        self._edges = torch.tensor(np.cumsum(weights)[:-1], device=device)
        self._noise, self._seed = noise, seed
        self._generator = torch.Generator(device)
        self._rows = max(64, (1 << 22) >> p.shape[1].bit_length())
        self._latest: tuple[int, Tensor] | None = None

    def __call__(self, start: int, count: int) -> Tensor:
        """Booleans of shape (count, d + 1). The last column says which labels to flip."""
        size = self._rows
        return torch.cat(
            [
                self._block(index)[max(0, start - index * size) : start + count - index * size]
                for index in range(start // size, -(-(start + count) // size))
            ]
        )

    def _block(self, index: int) -> Tensor:
        if self._latest is None or self._latest[0] != index:
            self._generator.manual_seed(int(seeded(self._seed, "device", index).integers(2**63)))
            u = self._p.new_empty(self._rows, self._p.shape[1] + 2)
            u.uniform_(generator=self._generator)
            chosen = torch.searchsorted(self._edges, u[:, -1].contiguous(), right=True)
            bits = u[:, :-2] < self._p[chosen]
            self._latest = index, torch.cat([bits, u[:, -2:-1] < self._noise], dim=1)
        return self._latest[1]


class DeviceCircuit:
    """A netlist's first output, a whole level of gates at a time."""

    def __init__(self, netlist: Netlist, device: str) -> None:
        self._d, self._output = netlist.d, netlist.outputs[0]
        depths = [0] * (netlist.d + 1)
        for _, a, b in netlist.gates.tolist():
            depths.append(1 + max(depths[a >> 1], depths[b >> 1]))
        self._variables, self.depth = len(depths), max(depths)
        order = np.argsort(depths[netlist.d + 1 :], kind="stable")
        self._levels = []
        for level in np.split(order, np.cumsum(np.bincount(depths)[1:]))[:-1]:
            gates = torch.tensor(netlist.gates[level], dtype=torch.int64, device=device)
            written = torch.tensor(level + netlist.d + 1, device=device)
            negated = (gates[:, 1:, None] & 1).bool()
            self._levels.append((written, gates[:, :1] == XOR, gates[:, 1:] >> 1, negated))

    def __call__(self, x: Tensor) -> Tensor:
        labels = []
        for rows in x.split(max(1, _BYTES_AT_ONCE // self._variables)):
            values = rows.new_zeros(self._variables, len(rows))
            values[1 : self._d + 1] = rows.T
            for written, is_xor, read, negated in self._levels:
                a, b = (values[read] ^ negated).unbind(dim=1)
                values[written] = torch.where(is_xor, a ^ b, a & b)
            labels.append(values[self._output >> 1] ^ bool(self._output & 1))
        return torch.cat(labels)
