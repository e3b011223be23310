"""The Berkeley Logic Interchange Format. Hierarchy is flattened into the first model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import notice
from shiftlearn.core.limits import require_gates
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import Netlist
from shiftlearn.io.circuits.claims import within
from shiftlearn.io.circuits.ordering import topological_order
from shiftlearn.io.circuits.signals import Signals, buffer
from shiftlearn.io.files import at_line, excerpt

_CUBE = re.compile("[01-]*")
_WITHOUT_LOGIC = re.compile(
    r"\.(area|delay|wire\w*|default_\w+|(max_)?input_\w+|output_\w+|clock\w*|cycle"
    r"|attr\w*|param|cname)"
)
_UNSUPPORTED = {
    ".mv": "multi-valued variables",
    ".table": "multi-valued tables",
    ".gate": "cells from a gate library",
    ".mlatch": "latches from a gate library",
    ".search": "models in other files",
    ".start_kiss": "state tables",
}


@dataclass
class _Cover:
    """A `.names` table: the output is `value` on its cubes, and the opposite elsewhere."""

    signals: list[str]
    line: int
    cubes: list[str] = field(default_factory=list)
    value: str = "1"

    def wire(self, builder: NetlistBuilder, operands: list[int]) -> int:
        covered = builder.any_of(wire_cube(builder, operands, cube) for cube in self.cubes)
        return covered ^ (self.value == "0")


@dataclass
class _Instance:
    model: str
    pins: dict[str, str]
    line: int


@dataclass
class _Model:
    name: str
    line: int
    inputs: list[tuple[str, int]] = field(default_factory=list)
    outputs: list[tuple[str, int]] = field(default_factory=list)
    latches: list[tuple[str, str, int]] = field(default_factory=list)
    covers: list[_Cover] = field(default_factory=list)
    instances: list[_Instance] = field(default_factory=list)
    black_box: bool = False


def wire_cube(builder: NetlistBuilder, operands: Sequence[int], cube: str) -> int:
    """The AND that a row of 0, 1 and - describes."""
    pairs = zip(operands, cube, strict=True)
    return builder.all_of([literal ^ (value == "0") for literal, value in pairs if value != "-"])


def parse_blif(text: str, path: PathLike) -> Netlist:
    lines = text.rstrip().split("\n")
    models = _models(lines, path)
    if not models:
        raise at_line(path, len(lines), "the file ends with no model. Is it cut short?")
    top = next(iter(models.values()))
    _check_hierarchy(models, path)
    signals = Signals(path)
    for name, line in top.inputs:
        signals.input(name, line)
    for name, line in top.outputs:
        signals.output(name, line)
    # A signal inside an instance gets a prefix with #, which no name in the file can hold.
    pending = [(top, "")]
    for model, prefix in pending:
        for name, next_state, line in model.latches:
            signals.latch(prefix + name, prefix + next_state, line)
        for cover in model.covers:
            *operands, name = (prefix + signal for signal in cover.signals)
            signals.gate(name, operands, cover.wire, cover.line)
        for instance in model.instances:
            child, inner = models[instance.model], f"{instance.model}#{len(pending)}/"
            pending.append((child, inner))
            inputs = {name for name, _ in child.inputs}
            for formal, actual in instance.pins.items():
                ends = (inner + formal, prefix + actual)
                driven, driver = ends if formal in inputs else ends[::-1]
                signals.gate(driven, [driver], buffer, instance.line)
    return signals.finish(len(lines))


def _statements(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """The words of each statement, with the line where it starts."""
    words: list[str] = []
    first = 0
    for line, written in enumerate([*lines, ""], 1):
        content = written.partition("#")[0].rstrip()
        first = first if words else line
        words += content.removesuffix("\\").split()
        if words and not content.endswith("\\"):
            yield first, words
            words = []


def _models(lines: list[str], path: PathLike) -> dict[str, _Model]:
    models: dict[str, _Model] = {}
    model: _Model | None = None
    cover: _Cover | None = None
    for line, words in _statements(lines):
        keyword = words[0]
        if not keyword.startswith("."):
            _add_row(cover, words, path, line)
            continue
        cover = None
        if keyword == ".model" or not models:
            name = " ".join(words[1:]) if keyword == ".model" else ""
            if name in models:
                raise at_line(path, line, f"the model {excerpt(name)} is defined twice. Keep one.")
            model = models[name] = _Model(name, line)
        if keyword == ".end":
            model = None
        elif model is None:
            raise at_line(path, line, f"{excerpt(keyword)} comes after .end. Move it into a model.")
        elif keyword == ".exdc":
            model = _Model("", line)  # the don't-care network is read, then dropped
        elif keyword == ".names" and len(words) > 1:
            cover = _Cover(words[1:], line)
            model.covers.append(cover)
        elif keyword != ".model":
            _add_statement(model, words, path, line)
    return models


def _add_statement(model: _Model, words: list[str], path: PathLike, line: int) -> None:
    match words:
        case [".inputs", *names]:
            model.inputs += [(name, line) for name in names]
        case [".outputs", *names]:
            model.outputs += [(name, line) for name in names]
        case [".latch", next_state, name, *_]:
            model.latches.append((name, next_state, line))
        case [".conn" | ".barbuf", source, name]:
            model.covers.append(_Cover([source, name], line, ["1"]))
        case [".subckt", name, *pins] if all("=" in pin.strip("=") for pin in pins):
            model.instances.append(_Instance(name, dict(pin.split("=", 1) for pin in pins), line))
        case [".blackbox"]:
            model.black_box = True
        case [".names" | ".latch" | ".conn" | ".barbuf" | ".subckt", *_]:
            statement = excerpt(" ".join(words))
            raise at_line(path, line, f"{statement} is incomplete. Is the file cut short?")
        case [keyword, *_] if keyword in _UNSUPPORTED:
            raise at_line(
                path,
                line,
                f"{keyword} ({_UNSUPPORTED[keyword]}) is not supported. Write the circuit with "
                ".names only, as ABC's 'strash; write_blif' does.",
            )
        case [keyword, *_] if not _WITHOUT_LOGIC.fullmatch(keyword):
            notice(f"{path}: the unknown directive {excerpt(keyword)} is ignored.")


def _add_row(cover: _Cover | None, words: list[str], path: PathLike, line: int) -> None:
    if cover is None:
        raise at_line(path, line, f"{excerpt(' '.join(words))} has no .names line above it")
    row, width = "".join(words), len(cover.signals) - 1
    if len(row) != width + 1 or row[-1] not in "01" or not _CUBE.fullmatch(row):
        raise at_line(
            path,
            line,
            f"cannot read the row {excerpt(' '.join(words))}. The .names on line {cover.line} "
            f"needs {width} of 0, 1 and -, then an output of 0 or 1.",
        )
    if cover.cubes and row[-1] != cover.value:
        raise at_line(path, line, "a table mixes rows for 1 and for 0. List only one kind.")
    cover.cubes.append(row[:-1])
    cover.value = row[-1]


def _check_hierarchy(models: dict[str, _Model], path: PathLike) -> None:
    """Refuse absent and recursive models, and a hierarchy that would flatten past the limit."""
    listed = list(models.values())
    ports = {model.name: {name for name, _ in model.inputs + model.outputs} for model in listed}
    instances = [instance for model in listed for instance in model.instances]
    for instance in instances:
        name = excerpt(instance.model)
        if instance.model not in models or models[instance.model].black_box:
            raise at_line(
                path,
                instance.line,
                f".subckt uses the model {name}, whose logic is not in this file. Append the "
                "model, or flatten the design to plain gates.",
            )
        if unknown := instance.pins.keys() - ports[instance.model]:
            raise at_line(path, instance.line, f"{name} has no port {excerpt(min(unknown))}")
    position = {name: m for m, name in enumerate(models)}
    order, cyclic = topological_order(
        np.cumsum([0] + [len(model.instances) for model in listed]),
        np.array([position[instance.model] for instance in instances]),
    )
    if cyclic is not None:
        model = listed[cyclic]
        raise at_line(path, model.line, f"the model {excerpt(model.name)} contains itself")
    sizes: dict[str, int] = {}
    for model in (listed[m] for m in order):
        inside = sum(1 + len(part.pins) + sizes[part.model] for part in model.instances)
        sizes[model.name] = len(model.covers) + len(model.latches) + inside
        within(require_gates, sizes[model.name], path, model.line)
