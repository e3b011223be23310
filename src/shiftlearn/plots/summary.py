"""Runs grouped over their seeds, and the table that sums them up."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Any

Record = dict[str, Any]

# What tells one experiment from another. The seed does not.
SETTINGS = (
    *("target", "shift", "method", "then", "switch", "ramp", "test", "noise", "budget", "net"),
    *("lr", "batch", "loss", "momentum", "weight_decay", "train_size", "max_steps", "no_stop"),
    *("eval_every", "engine", "device"),
)
_SPEAK_FOR_THEMSELVES = ("target", "shift", "method")


def varying(records: Sequence[Record], ignoring: Iterable[str] = ()) -> list[str]:
    """The settings that differ among the runs that have them."""
    skipped = set(ignoring)
    return [
        key
        for key in SETTINGS
        if key not in skipped and len({record[key] for record in records if key in record}) > 1
    ]


def grouped(records: Sequence[Record], keys: Sequence[str]) -> list[list[Record]]:
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record.get(key) for key in keys), []).append(record)
    return list(groups.values())


def describe(record: Record, keys: Sequence[str]) -> str:
    shown = [(key, record[key]) for key in keys if record.get(key) is not None]
    parts = (str(v) if key in _SPEAK_FOR_THEMSELVES else f"{key} {v}" for key, v in shown)
    return ", ".join(parts) or str(record.get("shift") or record.get("method"))


def samples_to_converge(record: Record) -> float:
    """Infinite for a run that never converged, so that medians count it."""
    if "method" in record:
        return record["samples"] if record["converged"] else float("inf")
    if record["converged_at"] is None:
        return float("inf")
    return float(min(record["converged_at"] * record["batch"], record["samples"]))


def summary_table(
    records: Sequence[Record], always: Sequence[str] = ()
) -> tuple[list[str], list[list[str]]]:
    """A header, and a row for each group of seeds. Settings show where they vary, or `always`."""
    named = [key for key in ("shift", "method") if any(record.get(key) for record in records)]
    keys = [key for key in SETTINGS if key in {*named, *always, *varying(records)}]
    effort = ["steps"] * ("shift" in named) + ["labels", "queries"] * ("method" in named)
    further = list(dict.fromkeys(k for r in records for k in r if k.startswith("clean_error[")))
    errors = ["clean_error", *further, "test_error"]
    titles = [key.replace("_error", " error", 1).replace("[", " [", 1) for key in errors]
    header = [*keys, "converged", *effort, *titles, "constant", "seconds"]
    rows = []
    for group in grouped(records, keys):
        diverged = sum(bool(record.get("diverged")) for record in group)
        converged = f"{sum(record['converged'] for record in group)} of {len(group)}"
        rows.append(
            [
                *("" if group[0].get(key) is None else str(group[0][key]) for key in keys),
                f"{converged} ({diverged} diverged)" if diverged else converged,
                *(_median(group, key, ",.0f") for key in effort),
                *(_median(group, key, ".4f") for key in errors),
                _median(group, "constant_error", ".4f"),
                _median(group, "seconds", ".1f"),
            ]
        )
    return header, rows


def _median(group: list[Record], key: str, style: str) -> str:
    values = [record[key] for record in group if record.get(key) is not None]
    return format(statistics.median(values), style) if values else ""
