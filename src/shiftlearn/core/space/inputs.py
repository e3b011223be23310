"""The input space: switches and options, and the bits that encode them."""

from collections.abc import Mapping, Sequence

import numpy as np

from shiftlearn.core.bits import Array, Bits, Rng


class InputSpace:
    """A switch is one bit. An option has a bit `NAME=value` for each value, and one is on."""

    def __init__(
        self, switches: int | Sequence[str] = (), options: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        counted = isinstance(switches, int | np.integer)
        self.switches = tuple(f"x{i}" for i in range(switches)) if counted else tuple(switches)  # type: ignore[arg-type]
        self.options = {name: tuple(values) for name, values in (options or {}).items()}
        coded = (f"{name}={value}" for name, values in self.options.items() for value in values)
        self.names = (*self.switches, *coded)
        self.d = len(self.names)

    @classmethod
    def of_bits(cls, names: Sequence[str], options: Mapping[str, Sequence[str]]) -> "InputSpace":
        """The space of a table, whose bits `names` include those of `options`, in any order."""
        coded = {f"{name}={value}" for name, values in options.items() for value in values}
        space = cls([name for name in names if name not in coded], options)
        space.names = tuple(names)
        return space

    def option_bits(self, option: str) -> Array:
        """The positions of an option's bits, in the order of its values."""
        return np.array([self.names.index(f"{option}={value}") for value in self.options[option]])

    def valid(self, x: Bits) -> Array:
        """Whether each row may be asked."""
        counts = [x[:, self.option_bits(option)].sum(axis=1) for option in self.options]
        return np.asarray((np.reshape(counts, (-1, len(x))) == 1).all(axis=0))

    def repair(self, x: Bits, rng: Rng) -> Bits:
        """A valid row near each row. A valid row stays as it is."""
        x = x.copy()
        for option in self.options:
            bits = self.option_bits(option)
            chosen = (x[:, bits] + rng.random((len(x), len(bits)))).argmax(axis=1)
            x[:, bits] = chosen[:, None] == np.arange(len(bits))
        return x

    def sample(self, n: int, rng: Rng) -> Bits:
        """Valid rows, spread so that no input starves."""
        return self.repair(rng.integers(2, size=(n, self.d), dtype=np.uint8), rng)

    def decode(self, row: Bits) -> dict[str, int | str]:
        """0 or 1 for each switch, and the value of each option."""
        bits = dict(zip(self.names, row.tolist(), strict=True))
        return {name: bits[name] for name in self.switches} | {
            name: values[row[self.option_bits(name)].argmax()]
            for name, values in self.options.items()
        }
