"""What a single cell means."""

import re
import unicodedata
from collections.abc import Sequence

# Pairs of the word for 0 and the word for 1. A failure is the event being explained, so it is 1.
_PAIRS = (
    "0/1 -1/1 false/true f/t no/yes n/y off/on disabled/enabled "
    "pass/fail passed/failed success/failure ok/ko "
    "falsch/wahr faux/vrai falso/verdadero nein/ja non/oui"
)
PAIRS = [tuple(pair.split("/")) for pair in _PAIRS.split()]
BITS = {word: bit for pair in PAIRS for bit, word in enumerate(pair)}
OUTCOMES = {"pass", "fail", "passed", "failed", "success", "failure", "ok", "ko"}
MISSING = {"", "?", "na", "n/a", "n.a", "#n/a", "<na>", "nan", "null", "\\n", "nd"}
# These are missing among bits, and values in their own right among other words.
MISSING_AMONG_BITS = {"none", "unknown", "missing", "-", "--", "–", "—", "."}

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_PADDING = " \0\t\n\xa0\u2009\u202f\u3000\u200b\ufeff"


def trimmed(cell: str) -> str:
    return cell.strip(_PADDING)


def shown(cell: str) -> str:
    """A value without its padding, its own quotes or the apostrophe that guards it."""
    cell = trimmed(cell)
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'":
        cell = cell[1:-1]
    return unguarded(cell)


def meaning(cell: str) -> str:
    """One spelling for all that mean the same: TRUE and true, or +1 and 1.0."""
    word = folded(cell)
    if word not in BITS and _NUMBER.fullmatch(word):
        return f"{float(word.replace(',', '.')) + 0.0:.15g}"
    return word.removesuffix(".") or word


def category(cell: str) -> str:
    """A value as typed, so that 3.1 is not 3.10, nor -O -o. Only true and false ignore case."""
    text = unicodedata.normalize("NFKC", shown(cell)).replace("−", "-")
    # Programs add a .0, a decimal comma or an exponent of their own.
    if _NUMBER.fullmatch(text.lower()):
        scientific = re.search("[eE][+-]", text)
        return meaning(text) if scientific else re.sub(r"\.0+$", "", text.replace(",", "."))
    word = re.sub(r"(?<=[^\W\d])\.$", "", text)
    return word.casefold() if word.casefold() in BITS else word


def folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", shown(cell)).casefold().replace("−", "-")


def is_number(word: str) -> bool:
    return bool(_NUMBER.fullmatch(word))


def listed(names: Sequence[str]) -> str:
    """For a message, which has room for a few."""
    more = f" and {len(names) - 5:,} more" if len(names) > 6 else ""
    return ", ".join(names[:5] if more else names) + more


def guarded(name: str) -> str:
    """An input's name as a header, which no spreadsheet runs and no reader takes for our own."""
    return f"'{name}" if _needs_guard(name) else name


def unguarded(header: str) -> str:
    return header[1:] if header.startswith("'") and _needs_guard(header) else header


def _needs_guard(name: str) -> bool:
    bare = name.lstrip("'")
    return bare.startswith(tuple("=+-@_#\t\r\n ")) or bare.casefold() == "label"
