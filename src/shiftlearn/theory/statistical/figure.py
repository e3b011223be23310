"""The separation in three panels, one for each kind of evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shiftlearn.plots.style import COLOURS, new_figure
from shiftlearn.theory.signrank import asymptotics


def draw_separation(result: Mapping[str, Any], intervals: Mapping[int, tuple[int, int]]) -> Figure:
    """`intervals` holds the certified dimension complexity at several m."""
    figure, (measured, certified, formulas) = new_figure(columns=3)
    figure.suptitle(result["note"], fontweight="bold")
    _measured(measured, result)
    _certified(certified, result, intervals)
    _formulas(formulas)
    return figure


def _measured(axes: Axes, result: Mapping[str, Any]) -> None:
    curve = result["curve"]
    label = f"SQ learner, {result['adversary']} by {result['min_tolerance']:g}"
    axes.step(curve["queries"], curve["error"], where="post", label=label, color=COLOURS[0])
    for predictor, colour in zip(result["linear_predictors"], COLOURS[1:], strict=False):
        label = f"best kernel found, degree {predictor['degree']}: {predictor['error']:.3f}"
        label += " (memorises)" if predictor["memorises"] else ""
        axes.axhline(predictor["error"], color=colour, linewidth=1.2, label=label)
    axes.set(title=f"Measured: learning at m = {result['m']}", xlabel="statistical queries")
    axes.set(ylabel=f"true error on the {result['distribution']} distribution", ylim=(-0.02, 0.72))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=5)
    axes.legend(frameon=False, loc="upper right")


def _certified(
    axes: Axes, result: Mapping[str, Any], intervals: Mapping[int, tuple[int, int]]
) -> None:
    sizes = sorted(intervals)
    lower, upper = np.array([intervals[m] for m in sizes], dtype=np.float64).T
    axes.vlines(sizes, lower, upper, color=COLOURS[7], linewidth=9, label="certified interval")
    label = "queries of this run (measured)"
    axes.plot(result["m"], result["queries"], "o", color=COLOURS[0], label=label)
    for m, low in zip(sizes, lower, strict=True):
        axes.annotate(f"{low:,.0f}", (m, low), (0, -11), textcoords="offset points", ha="center")
    axes.set(title="Certified: dimension complexity", xlabel="blocks m", ylabel="dimensions")
    axes.set(yscale="log", xticks=sizes)
    axes.set_ylim(bottom=1)
    axes.legend(frameon=False, loc="upper left")


def _formulas(axes: Axes) -> None:
    m = np.geomspace(2, 1e12, 600)
    cost = asymptotics.learner_cost(m)
    axes.plot(m, cost, "--", label="the learner's worst case (a model)")
    for bound, style, label, offset in (
        (asymptotics.dimension_at_most(m), "-.", "dimension at most $(m^2+1)^m$", (-62, 10)),
        (
            asymptotics.dimension_if_constant_is_one(m),
            ":",
            "$2^{cm}$, if the theorem's c were 1",
            (-6, -20),
        ),
    ):
        axes.plot(m, bound, style, label=label)
        cross = int(np.argmax(cost < bound))
        power = int(np.log10(m[cross]))
        text = rf"$m \approx {m[cross] / 10**power:.0f} \cdot 10^{{{power}}}$"
        axes.plot(m[cross], cost[cross], "x", color="black")
        axes.annotate(text, (m[cross], cost[cross]), offset, textcoords="offset points")
    axes.set(title="Formulas: neither measured nor certified", xlabel="blocks m")
    axes.set(xscale="log", yscale="log", ylabel=r"$\log_2$ of queries or dimensions")
    axes.set_facecolor("#f4f4f4")
    axes.legend(frameon=False, loc="lower right")
