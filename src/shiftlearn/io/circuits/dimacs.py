"""DIMACS CNF, as a circuit whose one output says whether every clause holds."""

import re

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import at_line, excerpt, notice
from shiftlearn.core.limits import require_gates, require_inputs
from shiftlearn.functions.builder import NetlistBuilder
from shiftlearn.functions.netlist import Netlist
from shiftlearn.io.circuits.claims import whole_number, within

# Feature-model tools name variables in comments, and mark those that they made up with $.
_NAME = re.compile(r"c\s+([1-9]\d{0,8})\$?\s+(.+)", re.ASCII)
_LITERAL = re.compile(r"[+-]?\d{1,18}", re.ASCII)


def parse_dimacs(text: str, path: PathLike) -> Netlist:
    names, clauses = parse_clauses(text, path)
    builder = NetlistBuilder(names)
    satisfied = builder.all_of(
        builder.any_of([builder.input(abs(literal) - 1) ^ (literal < 0) for literal in clause])
        for clause in clauses
    )
    return builder.finish([satisfied], ["sat"])


def parse_clauses(text: str, path: PathLike) -> tuple[list[str], list[list[int]]]:
    """The variables' names, and the clauses."""
    header: tuple[int, int] | None = None
    comments: dict[int, str] = {}
    clauses: list[list[int]] = [[]]
    line = 1
    for line, written in enumerate(text.rstrip().split("\n"), 1):
        content = written.strip()
        if content.startswith("%"):
            break
        if named := _NAME.fullmatch(content):
            comments[int(named[1])] = named[2]
        elif not content or content.startswith("c"):
            continue
        elif header is None:
            header = _header(content, path, line)
        else:
            for word in content.split():
                if literal := _literal(word, header[0], path, line):
                    clauses[-1].append(literal)
                else:
                    clauses.append([])
    if header is None:
        raise at_line(path, line, "the file ends with no 'p cnf' line. Is it cut short?")
    d, claimed = header
    # The last clause needs no 0 after it, and a 0 past the last clause is no empty clause.
    if not clauses[-1]:
        clauses.pop()
    while len(clauses) > claimed and not clauses[-1]:
        clauses.pop()
    found = f"{len(clauses):,} clauses, where its header says {claimed:,}"
    if len(clauses) < claimed:
        raise at_line(path, line, f"the file ends after {found}. Is it cut short?")
    if len(clauses) > claimed:
        notice(f"{path} has {found}. All are read.")
    return _names(d, comments), clauses


def _header(content: str, path: PathLike, line: int) -> tuple[int, int]:
    words = content.split()
    if words[:2] != ["p", "cnf"] or len(words) != 4:
        raise at_line(path, line, f"expected 'p cnf VARIABLES CLAUSES', not {excerpt(content)}")
    d, clauses = (whole_number(word, path, line) for word in words[2:])
    within(require_inputs, d, path, line)
    within(require_gates, clauses, path, line)
    return d, clauses


def _literal(word: str, d: int, path: PathLike, line: int) -> int:
    if not _LITERAL.fullmatch(word):
        raise at_line(
            path, line, f"{excerpt(word)} is not a literal. Only plain clauses are supported."
        )
    if abs(literal := int(word)) > d:
        raise at_line(path, line, f"variable {abs(literal)} is past the {d} that the header gives")
    return literal


def _names(d: int, comments: dict[int, str]) -> list[str]:
    """A lone comment such as 'c 3 clauses' names nothing, so most variables must have one."""
    plain = [f"x{v}" for v in range(1, d + 1)]
    named = [comments.get(v, name) for v, name in enumerate(plain, 1)]
    most = 2 * sum(v <= d for v in comments) > d
    return named if most and len(set(named)) == d else plain
