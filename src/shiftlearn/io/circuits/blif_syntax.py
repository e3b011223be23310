"""The statements of a BLIF file, gathered into models."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import at_line, excerpt, notice
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.io.circuits import yosys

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
class Cover:
    """A `.names` table: the output is `value` on its cubes, and the opposite elsewhere."""

    signals: list[str]
    line: int
    cubes: list[str] = field(default_factory=list)
    value: str = "1"

    def wire(self, builder: NetlistBuilder, operands: list[int]) -> int:
        covered = builder.any_of(wire_cube(builder, operands, cube) for cube in self.cubes)
        return covered ^ (self.value == "0")


@dataclass
class Instance:
    model: str
    pins: dict[str, str]
    line: int


@dataclass
class Model:
    name: str
    line: int
    inputs: list[tuple[str, int]] = field(default_factory=list)
    outputs: list[tuple[str, int]] = field(default_factory=list)
    clocks: list[tuple[str, int]] = field(default_factory=list)
    latches: list[tuple[str, str, int]] = field(default_factory=list)
    covers: list[Cover] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    black_box: bool = False


def wire_cube(builder: NetlistBuilder, operands: Sequence[int], cube: str) -> int:
    """The AND that a row of 0, 1 and - describes."""
    pairs = zip(operands, cube, strict=True)
    return builder.all_of([literal ^ (value == "0") for literal, value in pairs if value != "-"])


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


def parse_models(lines: list[str], path: PathLike) -> dict[str, Model]:
    models: dict[str, Model] = {}
    model: Model | None = None
    cover: Cover | None = None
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
            model = models[name] = Model(name, line)
        if keyword == ".end":
            model = None
        elif model is None:
            raise at_line(path, line, f"{excerpt(keyword)} comes after .end. Move it into a model.")
        elif keyword == ".exdc":
            model = Model("", line)  # the don't-care network is read, then dropped
        elif keyword == ".names" and len(words) > 1:
            cover = Cover(words[1:], line)
            model.covers.append(cover)
        elif keyword != ".model":
            _add_statement(model, words, path, line)
    return models


def _add_statement(model: Model, words: list[str], path: PathLike, line: int) -> None:
    match words:
        case [".inputs", *names]:
            model.inputs += [(name, line) for name in names]
        case [".outputs", *names]:
            model.outputs += [(name, line) for name in names]
        case [".clock", *names]:
            model.clocks += [(name, line) for name in names]
        case [".latch", next_state, name, *_]:
            model.latches.append((name, next_state, line))
        case [".conn" | ".barbuf", source, name]:
            model.covers.append(Cover([source, name], line, ["1"]))
        case [".subckt" | ".gate" as keyword, name, *pins] if all(
            "=" in pin.strip("=") for pin in pins
        ) and (keyword == ".subckt" or yosys.cell(name)):
            model.instances.append(Instance(name, dict(pin.split("=", 1) for pin in pins), line))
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


def _add_row(cover: Cover | None, words: list[str], path: PathLike, line: int) -> None:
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
