"""How `fit` and `learn` print what they found."""

from collections.abc import Mapping
from typing import Any

from shiftlearn.cli import output

_VERDICTS = {
    "consistent": "consistent with noise",
    "approximate": "approximate",
    "too-few-positives": "too few positives",
    "none": "no rule found",
}


def say_findings(findings: Mapping[str, Any]) -> None:
    """`findings` is what `--json` would print."""
    output.say(f"Verdict    {_VERDICTS[findings['verdict']]}")
    output.say(f"Rule       {findings['formula'] or 'has no readable form'}")
