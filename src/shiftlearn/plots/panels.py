"""The plots of a set of runs. A record that is drawn as a curve carries it under `curve`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import EngFormatter, NullLocator

from shiftlearn.core.bits import Array
from shiftlearn.plots.style import COLOURS, plain
from shiftlearn.plots.summary import Record, describe, grouped, samples_to_converge, varying

_LEGEND_ENTRIES = 16


def draw_curves(axes: Axes, records: Sequence[Record]) -> None:
    """Test error by step: the mean over seeds, ± one standard deviation."""
    records = [record for record in records if record.get("curve")]
    for label, colour, group in _series(records):
        errors = [_test_errors(record, record["curve"]["clean_error"]) for record in group]
        _draw_band(axes, group, errors, label, colour)
    for position, noise in enumerate(sorted({record["noise"] for record in records})):
        label = "" if position else "Bayes error"
        axes.axhline(noise, color="black", linestyle=":", linewidth=1, label=label)
    axes.set_ylim(bottom=-0.01)
    _finish(axes, "SGD steps", "test error")


def draw_probe(axes: Axes, records: Sequence[Record], column: str) -> None:
    for label, colour, group in _series([r for r in records if column in r["curve"]]):
        _draw_band(axes, group, [record["curve"][column] for record in group], label, colour)
    _finish(axes, "SGD steps", plain(column))


def draw_samples(axes: Axes, records: Sequence[Record]) -> None:
    """Samples to converge by d. A run that never did is a triangle at the samples that it had."""
    series = list(_series(records, ignoring=["target"]))
    dims = sorted({record["d"] for record in records})
    gap = min(np.diff(dims), default=1) * 0.5 / max(len(series), 1)
    for position, (label, colour, group) in enumerate(series):
        nudge = (position - (len(series) - 1) / 2) * gap
        line = []
        for runs in sorted(grouped(group, ["d"]), key=lambda runs: runs[0]["d"]):
            x, needed = runs[0]["d"] + nudge, np.array([samples_to_converge(run) for run in runs])
            had = np.array([run["samples"] for run in runs])
            reached = np.isfinite(needed)
            axes.plot([x] * reached.sum(), needed[reached], ".", color=colour, alpha=0.7)
            axes.plot([x] * (~reached).sum(), had[~reached], "^", color=colour, fillstyle="none")
            median = np.median(needed)
            line.append((x, median if np.isfinite(median) else had.max(), np.isfinite(median)))
        x, y, known = map(np.array, zip(*line, strict=True))
        axes.plot(x, y, color=colour, linestyle="--", linewidth=0.8)
        axes.plot(x, np.where(known, y, np.nan), color=colour, label=label)
    if any(np.isinf(samples_to_converge(record)) for record in records):
        axes.plot([], [], "^", color="black", fillstyle="none", label="did not converge")
    axes.set_yscale("log", nonpositive="clip")
    _finish(axes, "inputs d", "samples to converge (line: median)")
    axes.set_xticks(dims, map(str, dims))
    axes.xaxis.set_minor_locator(NullLocator())


def draw_final(axes: Axes, records: Sequence[Record]) -> None:
    """Test error at the end, on each test distribution: the mean, ± one standard deviation."""
    keys = varying(records)
    if "method" in records[0] and "method" not in keys:
        keys.insert(0, "method")
    groups = grouped(records, keys)
    columns = list(dict.fromkeys(k for r in records for k in r if k.startswith("clean_error")))
    height = 0.8 / max(len(columns), 1)
    for position, column in enumerate(columns):
        rows = [(i, [r for r in group if column in r]) for i, group in enumerate(groups)]
        errors = {i: [_test_errors(r, r[column]) for r in runs] for i, runs in rows if runs}
        test = column.removeprefix("clean_error")[1:-1]
        test = test or ("test" not in keys and records[0]["test"]) or "each run's own distribution"
        bars = axes.barh(
            np.array(list(errors)) + (position - (len(columns) - 1) / 2) * height,
            [np.mean(values) for values in errors.values()],
            height,
            color=COLOURS[(position + 4) % len(COLOURS)],  # unlike the curves of the shifts
            xerr=[np.std(values) for values in errors.values()],
            error_kw={"linewidth": 0.8},
            label=plain(f"tested on {test}"),
        )
        axes.bar_label(bars, fmt="%.3f", padding=3, fontsize="x-small")
    for row, group in enumerate(groups):
        axes.plot([group[0]["noise"]] * 2, [row - 0.45, row + 0.45], "k:", linewidth=1)
    labels = [plain(describe(group[0], keys)) for group in groups]
    axes.set_yticks(range(len(groups)), labels, fontsize="small")
    axes.invert_yaxis()
    axes.set_ylabel("trained on" if "shift" in keys else "")
    axes.set_xlim(0, max(0.58, 1.07 * axes.get_xlim()[1]))  # up to chance, with room for a label
    axes.set_xlabel("test error (dotted: Bayes error)")
    _legend(axes)


DRAW: dict[str, Callable[[Axes, Sequence[Record]], None]] = {
    "curves": draw_curves,
    "samples": draw_samples,
    "final": draw_final,
}


def _series(
    records: Sequence[Record], ignoring: Sequence[str] = ()
) -> Iterator[tuple[str, Any, list[Record]]]:
    """Each group of seeds with its label and colour. More noise makes a colour lighter."""
    keys = varying(records, ignoring)
    noises = sorted({record["noise"] for record in records})
    for hue, family in enumerate(grouped(records, [key for key in keys if key != "noise"])):
        for group in sorted(grouped(family, ["noise"]), key=lambda runs: runs[0]["noise"]):
            paleness = 0.6 * noises.index(group[0]["noise"]) / max(len(noises) - 1, 1)
            base = np.array(to_rgb(COLOURS[hue % len(COLOURS)]))
            yield plain(describe(group[0], keys)), tuple(base + (1 - base) * paleness), group


def _test_errors(record: Record, clean: Any) -> Array:
    errors: Array = record["noise"] + (1 - 2 * record["noise"]) * np.asarray(clean)
    return errors


def _draw_band(axes: Axes, group: list[Record], values: list[Any], label: str, colour: Any) -> None:
    """A run that stopped early keeps its last value, so that the mean is over the same seeds."""
    own_steps = [record["curve"]["step"] for record in group]
    steps = np.unique(np.concatenate(own_steps))
    held = np.array([np.interp(steps, *run) for run in zip(own_steps, values, strict=True)])
    mean, spread = held.mean(axis=0), held.std(axis=0)
    if diverged := sum(record["diverged"] for record in group):
        label += f" ({diverged} diverged)"
    axes.plot(steps, mean, color=colour, label=label, marker="." if len(steps) == 1 else None)
    axes.fill_between(steps, mean - spread, mean + spread, color=colour, alpha=0.18, linewidth=0)


def _finish(axes: Axes, x_label: str, y_label: str) -> None:
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(axes)


def _legend(axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if not handles:
        return
    left_out = len(labels) - _LEGEND_ENTRIES
    axes.legend(
        handles[:_LEGEND_ENTRIES],
        labels[:_LEGEND_ENTRIES],
        title=f"{left_out} more are drawn" if left_out > 0 else None,
        loc="upper center",
        bbox_to_anchor=(0.5, -0.17),
        ncols=max(1, min(3, 64 // max(map(len, labels)))),
        fontsize="small",
        frameon=False,
    )
