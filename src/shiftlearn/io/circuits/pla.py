"""Espresso's PLA format: a list of cubes, each with a character for every output."""

import re
from dataclasses import dataclass, field

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import at_line, excerpt, notice
from shiftlearn.core.limits import MAX_INPUTS, require_gates, require_inputs
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import FALSE, Netlist
from shiftlearn.io.circuits.blif_syntax import wire_cube
from shiftlearn.io.circuits.claims import whole_number, within

_SYNONYMS = str.maketrans("243", "-1~", " \t|")
_NOT_INPUT, _NOT_OUTPUT = re.compile("[^01-]"), re.compile("[^01~-]")
_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")


@dataclass
class Pla:
    """The file as written. A row is its input characters and then its output characters."""

    counts: dict[str, int] = field(default_factory=dict)  # by directive: .i, .o and .p
    names: dict[str, list[str]] = field(default_factory=dict)  # by directive: .ilb and .ob
    kind: str = "fd"
    rows: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @property
    def input_names(self) -> list[str]:
        return self._padded(".ilb", ".i")

    @property
    def output_names(self) -> list[str]:
        return self._padded(".ob", ".o")

    def _padded(self, names: str, count: str) -> list[str]:
        given = self.names.get(names, [])
        return given + [f"{count[1]}{i}" for i in range(len(given), self.counts[count])]


def parse_pla(text: str, path: PathLike) -> Netlist:
    """An output is 1 exactly on its on-set, so don't-cares and unlisted inputs are 0."""
    pla = parse_rows(text, path)
    d = pla.counts[".i"]
    builder = NetlistBuilder(pla.input_names)
    inputs = [builder.input(i) for i in range(d)]
    # Types r and dr list everything but the on-set.
    listed = re.compile({"r": "0", "dr": "[0-]"}.get(pla.kind, "1"))
    outputs = [FALSE] * pla.counts[".o"]
    for row in pla.rows:
        if positions := [match.start() - d for match in listed.finditer(row, d)]:
            cube = wire_cube(builder, inputs, row[:d])
            for j in positions:
                outputs[j] = builder.or_(outputs[j], cube)
    if pla.kind in ("fr", "fdr"):
        notice(
            f"{path} has type {pla.kind}, so inputs that it does not list are unknown. They are "
            "read as 0. To learn from a list of samples, use 'shiftlearn fit'."
        )
    return builder.finish([lit ^ ("f" not in pla.kind) for lit in outputs], pla.output_names)


def parse_rows(text: str, path: PathLike) -> Pla:
    pla = Pla()
    parts: list[str] = []
    length = first = line = 0
    ended, naming = False, ""
    for line, written in enumerate(text.rstrip().split("\n"), 1):
        if not (content := written.partition("#")[0].strip()):
            continue
        if content.startswith("."):
            if parts or (ended := content.split()[0] in (".e", ".end")):
                break
            naming = content.split()[0]
            _add_directive(pla, content.removesuffix("\\").split(), path, line)
            continue
        if _continues_names(pla, naming, content):
            pla.names[naming] += content.removesuffix("\\").split()
            continue
        naming = ""
        if ".i" not in pla.counts or ".o" not in pla.counts:
            if pla.counts or content[0] in "01-":
                raise at_line(path, line, f"{excerpt(content)} comes before .i and .o. Add them.")
            continue  # a title
        first = first if parts else line
        parts.append(content.translate(_SYNONYMS))
        length += len(parts[-1])
        if length >= pla.counts[".i"] + pla.counts[".o"]:
            _add_row(pla, "".join(parts), path, first)
            parts, length = [], 0
    if parts:
        _add_row(pla, "".join(parts), path, first)
    _check_counts(pla, ended, path, line)
    return pla


def _continues_names(pla: Pla, directive: str, content: str) -> bool:
    """Espresso takes names from as many lines as it needs. A short list ends at the first row."""
    if directive not in pla.names:
        return False
    count = pla.counts.get(directive[:2], 0)
    is_row = content[0] in "01" or not _NOT_OUTPUT.search(content.translate(_SYNONYMS))
    return len(pla.names[directive]) < count and not is_row


def _add_directive(pla: Pla, words: list[str], path: PathLike, line: int) -> None:
    match words:
        case [".i" | ".o" as keyword, *_] if keyword in pla.counts:
            raise at_line(path, line, f"{keyword} is given twice. Keep one.")
        case [".i" | ".o" | ".p" as keyword, *rest]:
            count = pla.counts[keyword] = whole_number(" ".join(rest), path, line)
            if keyword != ".o":
                within(require_inputs if keyword == ".i" else require_gates, count, path, line)
            elif not 1 <= count <= MAX_INPUTS:
                raise at_line(path, line, f".o must be between 1 and the limit of {MAX_INPUTS:,}")
        case [".ilb" | ".ob" as keyword, *names]:
            pla.names.setdefault(keyword, []).extend(names)
        case [".type", kind] if kind in _TYPES:
            pla.kind = kind
        case [".type", *_]:
            raise at_line(path, line, f".type must be one of {', '.join(_TYPES)}")
        case [".phase" | ".pair" | ".model" | ".name", *_]:
            pass  # a title, or advice to the minimiser
        case _:
            raise at_line(
                path,
                line,
                f"{excerpt(words[0])} is not supported. Only binary PLAs are, with the directives "
                ".i, .o, .p, .ilb, .ob, .type and .e.",
            )


def _add_row(pla: Pla, row: str, path: PathLike, line: int) -> None:
    d, outputs = pla.counts[".i"], pla.counts[".o"]
    if stray := _NOT_INPUT.search(row, 0, d) or _NOT_OUTPUT.search(row, d):
        raise at_line(path, line, f"a row cannot hold {stray[0]!r} there. Use 0, 1 and -.")
    if len(row) != d + outputs:
        raise at_line(
            path,
            line,
            f"the row does not have the {d} + {outputs} characters that .i and .o call for. "
            "Is it cut short?",
        )
    pla.rows.append(row)
    pla.lines.append(line)


def _check_counts(pla: Pla, ended: bool, path: PathLike, line: int) -> None:
    for count, names in ((".i", ".ilb"), (".o", ".ob")):
        if count not in pla.counts:
            raise at_line(path, line, f"the file ends with no {count} line. Is it cut short?")
        if len(pla.names.get(names, ())) > pla.counts[count]:
            raise at_line(path, line, f"{names} has more names than the {count} line allows")
    rows, claimed = len(pla.rows), pla.counts.get(".p")
    if not ended and rows < (1 if claimed is None else claimed):
        promise = f", where .p promises {claimed:,}" if claimed else ""
        raise at_line(path, line, f"the file ends after {rows:,} rows{promise}. Is it cut short?")
    if claimed not in (None, rows):
        notice(f"{path} has {rows:,} rows, though .p says {claimed:,}. All are read.")
