"""How `fit` and `learn` print and save what they found."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from shiftlearn.cli import output
from shiftlearn.core.errors import notice

if TYPE_CHECKING:
    from shiftlearn.functions.base import BooleanFunction

RuleFile = Annotated[Path | None, Option("-o", "--out", help="Save the rule here, as JSON.")]

_VERDICTS = {
    "consistent": "consistent: a rule was found, and noise explains its errors",
    "approximate": "approximate: the rule helps, but is not shown to be the whole story",
    "too-few-positives": "too few positives: one label is too rare",
    "none": "no rule found",
}
_WITHIN_GOAL = "consistent: a rule was found, and its error is within the method's goal"
_INDENT = 10
_LOOSE_BOUND = 0.1
_LONGEST_PRINTED = 2500
_MOST_LISTED = 20


def save_rule(rule: "BooleanFunction", path: Path, findings: Mapping[str, Any]) -> None:
    from shiftlearn.io.files import ending
    from shiftlearn.io.saved import save_function

    about = {key: findings[key] for key in ("method", "verdict", "interval")}
    save_function(rule, path, {**about, "formula": _short(findings["formula"])})
    if not findings["found"]:
        kept = "an unconfirmed guess" if findings["relevant"] else "a constant"
        notice(f"no rule was found, so {path} holds {kept}")
    if ending(path) != ".json":
        notice(
            f"{path} holds JSON, and loads only under a name that ends with .json. "
            "'shiftlearn export' then writes other formats."
        )


def say_field(title: str, text: str) -> None:
    output.say_indented(title, text, _INDENT)


def say_findings(findings: Mapping[str, Any]) -> None:
    """`findings` is what `--json` would print."""
    details = findings["details"]
    by_queries = findings["verdict"] == "consistent" and not findings["labels"]
    say_field("Verdict", _WITHIN_GOAL if by_queries else _VERDICTS[findings["verdict"]])
    if reason := details.get("reason"):
        say_field("Why", reason)
    if findings["found"] or findings["relevant"]:
        _say_rule(findings)
        _say_quality(findings)
    if hints := details.get("hints"):
        say_field("Also", f"the rule's errors depend on {', '.join(hints)}")
    if "rows_audited" in details and details["evidence"]:
        _say_evidence(details["evidence"])


def _short(formula: str | None) -> str | None:
    return formula if formula and len(formula) <= _LONGEST_PRINTED else None


def _say_rule(findings: Mapping[str, Any]) -> None:
    details = findings["details"]
    unreadable = f"too long to read: {details.get('model', 'a function')}"
    rule = _short(findings["formula"]) or f"{unreadable} on {len(findings['relevant']):,} inputs"
    say_field("Rule" if findings["found"] else "Guess", rule)
    if (readable := details.get("readable")) and _short(readable["formula"]):
        say_field("Readable", readable["formula"])
        say_field("", f"This shorter rule's error is about {readable['estimated_error']:.1%}.")


def _say_quality(findings: Mapping[str, Any]) -> None:
    details, noise = findings["details"], findings["estimated_noise"]
    if findings["estimated_error"] is not None:
        low, high = findings["interval"]
        text = f"about {findings['estimated_error']:.1%}"
        if f"{low:.1%}" != f"{high:.1%}" or "rows_audited" in details:
            text += f"; from {low:.1%} to {high:.1%} at 95%"
        if "rows_audited" in details:
            text += f", on {details['rows_audited']:,} rows kept from the fit"
            if high > _LOOSE_BOUND:
                text += ". More labels, from 'design --top-up', narrow this."
        say_field("Error", text)
    if "rows_audited" not in details:
        return
    if noise is None:
        say_field("Noise", "unknown without repeats, so it counts as error; --noise declares it")
    else:
        sides = details["noise_if_true"], details["noise_if_false"]
        split = (
            f" ({sides[0]:.1%} where the rule holds, {sides[1]:.1%} elsewhere)"
            if None not in sides
            else ""
        )
        say_field("Noise", f"{noise:.1%} of labels{split}")
    precision, recall = (_percent(details[key]) for key in ("precision", "recall"))
    say_field("Label 1", f"precision {precision} and recall {recall}, on those rows' noisy labels")


def _say_evidence(evidence: list[dict[str, Any]]) -> None:
    output.say("\nOn the rows that were fitted:")
    output.say_table(
        ["input", "rows it decides", "label 1 if rule holds", "if not", "z"],
        (
            [
                e["input"],
                *map(_percent, (e["decides"], e["rate_if_true"], e["rate_if_false"])),
                f"{e['z']:.1f}",
            ]
            for e in evidence[:_MOST_LISTED]
        ),
    )
    if len(evidence) > _MOST_LISTED:
        output.say(f"and {len(evidence) - _MOST_LISTED:,} more, which --json lists.")
    for entry in evidence:
        if entry["same_as"]:
            twins = ", ".join(entry["same_as"][:_MOST_LISTED])
            output.say(f"These rows cannot tell {entry['input']} from {twins}.")
    output.say()


def _percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.1%}"
