"""From a column's values to the inputs that it gives."""

from collections import Counter
from dataclasses import dataclass, field

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.bits import Array
from shiftlearn.core.tables import words
from shiftlearn.core.tables.vocabulary import MANY, Value, bit_table, equality_table
from shiftlearn.io.files import at_line, excerpt

MAX_CATEGORIES = 12
_BITS_BESIDE_ZERO = {word: bit for word, bit in words.BITS.items() if word != "-1"}


@dataclass(frozen=True)
class Coded:
    """Each input's table from codes to bits. `how` says what was done, or why nothing was."""

    how: str
    inputs: dict[str, Array] = field(default_factory=dict)
    is_bits: bool = False


def code_input(name: str, values: list[Value], tallies: Array, path: PathLike) -> Coded:
    if len(values) > MANY:
        return Coded(_reason(values))
    present = without_missing(values)
    if not present:
        return Coded("empty")
    counts = Counter[str]()
    for value in present:
        counts[value.meaning] += int(tallies[value.code])
    rows = int(tallies.sum())
    # Beside 0, a -1 is a third value and not a second way to write 0.
    known = _BITS_BESIDE_ZERO if "0" in counts else words.BITS
    bits = [value for value in present if value.meaning in known]
    both = len({words.BITS[value.meaning] for value in bits}) == 2
    if len(bits) == len(present):
        # One word and many blanks is a column of ticks, where a blank is not an unknown.
        blanks = sum(int(tallies[value.code]) for value in values if not value.text)
        if both or blanks <= max(1, rows // 10):
            refuse_clash(name, present, path)
            return Coded(spelled_out(present), {name: bit_table(present)}, is_bits=True)
    elif both:
        strays = sum(count for word, count in counts.items() if word not in known)
        if strays <= max(1, rows // 20) and rows >= 5:
            stray = next(value for value in present if value not in bits)
            raise at_line(
                path,
                stray.line,
                f"the column {excerpt(name)} holds bits, but this cell is {excerpt(stray.text)}. "
                "Correct or empty the cell, or leave the column out with --ignore.",
            )
    prose = any(len(value.text) > 40 or value.text.count(" ") >= 3 for value in present)
    unrepeated = sum(count == 1 for count in counts.values())
    if prose or len(counts) > MAX_CATEGORIES or 2 * unrepeated > max(4, len(counts)):
        return Coded(_reason(present))
    return _categories(name, present, gaps=len(present) < len(values))


def without_missing(values: list[Value]) -> list[Value]:
    present = [value for value in values if value.meaning not in words.MISSING]
    firm = [value for value in present if value.meaning not in words.MISSING_AMONG_BITS]
    return firm if {0, 1} <= {words.BITS.get(value.meaning) for value in firm} else present


def spelled_out(values: list[Value]) -> str:
    """Such as 'yes = 1, no = 0'. Empty for plain 0 and 1."""
    bits = {value.meaning: words.BITS[value.meaning] for value in values}
    if bits.keys() <= {"0", "1"}:
        return ""
    return ", ".join(f"{word} = {bits[word]}" for word in sorted(bits, key=lambda w: (-bits[w], w)))


def refuse_clash(name: str, values: list[Value], path: PathLike) -> None:
    """Beside pass and fail, an F may mean fail (1) or false (0)."""
    meanings = {value.meaning: value for value in values}
    if "f" in meanings and "t" not in meanings and meanings.keys() & words.OUTCOMES:
        raise at_line(
            path,
            meanings["f"].line,
            f"in the column {excerpt(name)}, F may mean false or fail. Spell it out.",
        )


def in_order(values: list[Value]) -> list[Value]:
    """One value for each meaning: words for 'off' first, then numbers by size, then other words."""

    def rank(value: Value) -> tuple[int, float, str]:
        word = value.meaning
        if words.is_number(word):
            return 1, float(word), word
        return (0 if words.BITS.get(word) == 0 or word in ("none", "-") else 2), 0, word

    return sorted({value.meaning: value for value in reversed(values)}.values(), key=rank)


def _categories(name: str, present: list[Value], gaps: bool) -> Coded:
    levels = in_order(present)
    if len(levels) == 1 and not gaps:
        return Coded("the same word in every row")
    if len(levels) == 2 and not gaps:
        how = f"{levels[1].text} = 1, {levels[0].text} = 0, as the input {name}={levels[1].text}"
        levels = levels[1:]
    else:
        listed = ", ".join(level.text for level in levels)
        how = f"one input {name}=VALUE for each of {listed}{'; 0 where missing' * gaps}"
    return Coded(how, {f"{name}={v.text}": equality_table(present, v.meaning) for v in levels})


def _reason(values: list[Value]) -> str:
    numbers = sum(words.is_number(value.meaning) for value in values)
    return "ids or measurements" if 2 * numbers > len(values) else "ids or free text"
