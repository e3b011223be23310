"""The plots of a set of runs: the median over seeds, and their range.

A record that is drawn as a curve carries it under `curve`.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import EngFormatter, NullLocator

from shiftlearn.analysis.scoring import noisy_error
from shiftlearn.core.bits import Array
from shiftlearn.plots.style import COLOURS, plain
from shiftlearn.plots.summary import (
    Record,
    describe,
    grouped,
    mishaps,
    samples_to_converge,
    varying,
    varying_besides,
)

_LEGEND_ENTRIES = 16
_MOST_TICKS = 12
_LOGARITHMIC_RATIO = 30  # an axis whose ends are this far apart is logarithmic
_DASHES = ("-", "--", ":", "-.")
_BY_WEIGHT = "error_by_weight"
_PROBE_LABELS = {
    "clean_error": "clean error on the further tests",
    "dead_units": "share of units that are dead",
    "fourier": "Fourier coefficient",
    "relevant_weight": "share of weight on relevant inputs",
}


def draw_curves(axes: Axes, records: Sequence[Record]) -> None:
    """Test error by step."""
    records = [record for record in records if record.get("curve")]
    for label, colour, group in _series(records):
        errors = [_test_error(r, np.array(r["curve"]["clean_error"])) for r in group]
        _draw_by_step(axes, group, errors, label + mishaps(group), colour)
    for position, noise in enumerate(sorted({_best(group) for _, _, group in _series(records)})):
        label = "" if position else "Bayes error"
        axes.axhline(noise, color="black", linestyle=":", linewidth=1, label=label)
    axes.set_ylim(bottom=-0.01)
    _finish(axes, "steps", _error_name(records))


def probes_of(records: Sequence[Record]) -> list[str]:
    """The columns `NAME[...]` of the curves are one probe."""
    columns = (column for record in records for column in record["curve"])
    others = (column for column in columns if column not in ("step", "loss", "clean_error"))
    return list(dict.fromkeys(column.partition("[")[0] for column in others))


def draw_probe(axes: Axes, records: Sequence[Record], probe: str) -> None:
    """All of a probe's columns by step, on one axis."""
    found = dict.fromkeys(column for record in records for column in record["curve"])
    columns = [c for c in found if c.partition("[")[0] == probe and c != "clean_error"]
    series = list(_series([r for r in records if r["curve"].keys() & columns]))
    if probe == _BY_WEIGHT:
        _draw_by_weight(axes, series, columns)
        return
    for (label, colour, group), dashes in zip(series, cycle(_DASHES)):
        for column, own_colour in zip(columns, cycle(COLOURS)):
            runs = [run for run in group if column in run["curve"]]
            values = [run["curve"][column] for run in runs]
            if len(columns) == 1:
                _draw_by_step(axes, runs, values, label + mishaps(runs), colour)
            elif runs:
                name = plain(column.removeprefix(probe)) + f" {label}" * (len(series) > 1)
                _draw_by_step(axes, runs, values, name, own_colour, dashes)
    if probe == "dead_units":
        axes.set_ylim(-0.02, 1.02)
    alone = plain(columns[0]) if len(columns) == 1 and columns[0] != probe else None
    _finish(axes, "steps", alone or _PROBE_LABELS.get(probe) or plain(probe))


def draw_samples(axes: Axes, records: Sequence[Record], x: str = "d") -> None:
    """Samples to converge against `x`. A run that never did is a triangle at its samples."""
    for label, colour, points in _against(axes, records, x):
        line = []
        for place, runs in points:
            needed = np.array([samples_to_converge(run) for run in runs])
            had, reached = np.array([run["samples"] for run in runs]), np.isfinite(needed)
            axes.plot([place] * reached.sum(), needed[reached], ".", color=colour, alpha=0.7)
            missed = had[~reached]
            axes.plot([place] * len(missed), missed, "^", color=colour, fillstyle="none")
            least = np.where(reached, needed, had)
            line.append((place, np.median(least), np.median(needed), least.min(), least.max()))
        places, bound, median, low, high = np.array(line).T
        axes.plot(places, bound, color=colour, linestyle="--", linewidth=0.8)
        axes.plot(places, np.where(np.isinf(median), np.nan, median), color=colour, label=label)
        _draw_range(axes, places, low, high, colour)
    if any(np.isinf(samples_to_converge(record)) for record in records):
        axes.plot([], [], "^", color="black", fillstyle="none", label="did not converge")
    axes.set_yscale("log", nonpositive="clip")
    axes.set_ylabel("samples to converge (median and range)")
    _legend(axes)


def draw_final(axes: Axes, records: Sequence[Record], x: str | None = None) -> None:
    """Test error at the end: against `x`, or as a bar for each test distribution."""
    if x is None:
        _draw_bars(axes, records)
    else:
        for label, colour, points in _against(axes, records, x):
            errors = [[run["test_error"] for run in runs] for _, runs in points]
            _draw_medians(axes, [place for place, _ in points], errors, label, colour)
        axes.set_ylabel(f"last {_error_name(records)} (median and range)")
    _legend(axes)


def _draw_bars(axes: Axes, records: Sequence[Record]) -> None:
    keys = varying(records)
    if "method" in records[0] and "method" not in keys:
        keys.insert(0, "method")
    groups = grouped(records, keys)
    columns = list(dict.fromkeys(k for r in records for k in r if k.startswith("clean_error")))
    height = 0.8 / max(len(columns), 1)
    for position, column in enumerate(columns):
        rows = [(i, [r for r in group if column in r]) for i, group in enumerate(groups)]
        errors = {i: [_test_error(r, r[column]) for r in runs] for i, runs in rows if runs}
        low, median, high = _spread(list(errors.values()))
        test = column.removeprefix("clean_error")[1:-1]
        test = test or ("test" not in keys and records[0]["test"]) or "each run's own distribution"
        bars = axes.barh(
            np.array(list(errors)) + (position - (len(columns) - 1) / 2) * height,
            median,
            height,
            color=COLOURS[(position + 4) % len(COLOURS)],  # unlike the curves of the shifts
            xerr=[median - low, high - median],
            error_kw={"linewidth": 0.8},
            label=plain(f"tested on {test}"),
        )
        axes.bar_label(bars, fmt="%.3f", padding=3, fontsize="x-small")
    for row, group in enumerate(groups):
        axes.plot([_best(group)] * 2, [row - 0.45, row + 0.45], "k:", linewidth=1)
    labels = [plain(describe(group[0], keys)) for group in groups]
    axes.set_yticks(range(len(groups)), labels, fontsize="small")
    axes.invert_yaxis()
    axes.set_ylabel("trained on" if "shift" in keys else "")
    axes.set_xlim(0, max(0.58, 1.07 * axes.get_xlim()[1]))  # up to chance, with room for a label
    axes.set_xlabel(f"{_error_name(records)} (dotted: Bayes error)")


Series = tuple[str, Any, list[Record]]


def _series(records: Sequence[Record], keys: Sequence[str] | None = None) -> Iterator[Series]:
    """Each group of runs with its label and colour. More noise makes a colour lighter."""
    keys = varying(records) if keys is None else keys
    noises = sorted({record["noise"] for record in records})
    shades = [key for key in keys if key == "noise"]
    for hue, family in enumerate(grouped(records, [key for key in keys if key != "noise"])):
        for group in sorted(grouped(family, shades), key=lambda runs: runs[0]["noise"]):
            paleness = 0.6 * noises.index(group[0]["noise"]) / max(len(noises) - 1, 1) * len(shades)
            base = np.array(to_rgb(COLOURS[hue % len(COLOURS)]))
            yield plain(describe(group[0], keys)), tuple(base + (1 - base) * paleness), group


def _against(
    axes: Axes, records: Sequence[Record], x: str
) -> Iterator[tuple[str, Any, list[tuple[float, list[Record]]]]]:
    """Lay out the axis, and give each line's runs by their place on it.

    Runs that have no such column, as `uniform` has no `shift.rho`, span the axis as a baseline.
    """
    values: list[Any] = list(dict.fromkeys(r[x] for r in records if r.get(x) is not None))
    numeric = all(type(value) in (int, float) for value in values)
    places = {v: v for v in sorted(values)} if numeric else {v: i for i, v in enumerate(values)}
    ends = list(dict.fromkeys([min(places.values(), default=0), max(places.values(), default=0)]))
    if numeric and 0 < ends[0] * _LOGARITHMIC_RATIO <= ends[-1]:
        axes.set_xscale("log")
    if len(places) <= _MOST_TICKS or not numeric:
        axes.set_xticks(list(places.values()), [plain(str(value)) for value in places])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("inputs d" if x == "d" else plain(x))
    keys = varying_besides(records, x)
    for label, colour, group in _series(records, keys):
        label = label if keys else "median"
        placed = [run for run in group if run.get(x) is not None]
        if points := [(places[runs[0][x]], runs) for runs in grouped(placed, [x])]:
            yield label + mishaps(placed), colour, sorted(points, key=lambda point: point[0])
        if baseline := [run for run in group if run.get(x) is None]:
            label += plain(f", no {x}") * bool(points)
            yield label + mishaps(baseline), colour, [(end, baseline) for end in ends]


def _draw_by_weight(axes: Axes, series: list[Series], columns: list[str]) -> None:
    by_weight = dict(sorted((int(c.removeprefix(_BY_WEIGHT).strip("[]")), c) for c in columns))
    for label, colour, group in series:
        last = {k: [r[c] for r in group if r.get(c) is not None] for k, c in by_weight.items()}
        if last := {weight: errors for weight, errors in last.items() if errors}:
            _draw_medians(axes, list(last), list(last.values()), label, colour)
    axes.set_ylim(-0.01, max(0.5, axes.get_ylim()[1]))
    _finish(axes, "input weight (number of 1s)", "clean error at the last step")


def _draw_by_step(
    axes: Axes, group: list[Record], values: list[Any], label: str, colour: Any, dashes: str = "-"
) -> None:
    """A run that stopped early keeps its last value, so that the median is over the same seeds."""
    own = [
        (np.array(r["curve"]["step"]), np.array(v, float))
        for r, v in zip(group, values, strict=True)
    ]
    if own := [(steps[known], v[known]) for steps, v in own if (known := ~np.isnan(v)).any()]:
        steps = np.unique(np.concatenate([steps for steps, _ in own]))
        held = np.array([np.interp(steps, *run) for run in own])
        marker = "." if len(steps) == 1 else None
        axes.plot(steps, np.median(held, axis=0), dashes, color=colour, label=label, marker=marker)
        _draw_range(axes, steps, held.min(axis=0), held.max(axis=0), colour)


def _draw_medians(axes: Axes, x: Any, values: list[list[float]], label: str, colour: Any) -> None:
    low, median, high = _spread(values)
    axes.plot(x, median, ".-", color=colour, label=label)
    _draw_range(axes, x, low, high, colour)


def _draw_range(axes: Axes, x: Any, low: Array, high: Array, colour: Any) -> None:
    if len(x) == 1:
        axes.vlines(x, low, high, color=colour, alpha=0.4)
    else:
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)


def _test_error(record: Record, clean: Any) -> Any:
    return noisy_error(clean, record["noise"], record.get("variance"))


def _error_name(records: Sequence[Record]) -> str:
    return "squared error / variance" if all(r.get("variance") for r in records) else "test error"


def _best(runs: list[Record]) -> float:
    """The Bayes error. For labels that are numbers, each seed has its own estimate."""
    return float(np.median([_test_error(run, 0) for run in runs]))


def _spread(values: list[list[float]]) -> Array:
    """The least, the median and the greatest of each list."""
    return np.array([np.quantile(each, [0, 0.5, 1]) for each in values]).T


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
