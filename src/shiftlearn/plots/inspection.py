"""The plot of influences, of Fourier weight by degree, and of the signal under a shift."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from shiftlearn.analysis.inspection import Inspection
from shiftlearn.analysis.spectrum import Estimate
from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError
from shiftlearn.plots.style import new_figure, plain, save_figure

_MOST_BARS = 32
_LONGEST_NAME = 24
_Z_95 = 1.96


def draw_inspection(inspection: Inspection, path: PathLike) -> None:
    if (uniform := inspection.spectrum) is None:
        raise InputError(f"cannot draw {path}: there is no spectrum. Leave out --plot.")
    spectra = {"uniform": uniform} | ({"shifted": inspection.shifted} if inspection.shifted else {})
    figure, (left, right, *third) = new_figure(columns=3 if inspection.signal else 2)
    how = "from the truth table" if uniform.exact else "estimated, with 95% intervals"

    order = np.argsort([-value.value for value in uniform.influences], kind="stable")[:_MOST_BARS]
    _bars(left, {key: [s.influences[j] for j in order] for key, s in spectra.items()})
    names = inspection.relevant
    ticks = [plain(_shortened(names[j])) for j in order]
    left.set_xticks(range(len(order)), ticks, rotation=90, fontsize=8)
    some = f"the {len(order)} largest of {len(names):,}; " * (len(order) < len(names))
    left.set(
        title=f"Influences ({some}{how.partition(',')[0]})", ylabel="P(a flip changes the label)"
    )

    _bars(right, {key: s.weights for key, s in spectra.items()})
    degrees = [str(j) for j in range(max(len(s.weights) for s in spectra.values()))]
    degrees[-1] += "" if uniform.exact else " or more"
    right.set_xticks(range(len(degrees)), degrees, fontsize=8)
    right.set(
        title=f"Fourier weight ({how})", xlabel="degree", ylabel="sum of squared coefficients"
    )
    if len(spectra) > 1:
        right.legend()
    if (signal := inspection.signal) is not None:
        pairs = zip(np.abs(signal.strength[order]), _Z_95 * signal.error[order], strict=True)
        _bars(third[0], {"shifted": [Estimate(v, max(0, v - e), v + e) for v, e in pairs]})
        third[0].set_xticks(range(len(order)), ticks, rotation=90, fontsize=8)
        third[0].set(
            title=f"Signal under the shift ({'exact' if signal.exact else 'estimated'})",
            ylabel="|excess covariance with the label|",
        )
    save_figure(figure, path)


def _bars(axes: Axes, series: dict[str, Sequence[Estimate]]) -> None:
    width = 0.8 / len(series)
    for index, (label, estimates) in enumerate(series.items()):
        value, low, high = np.array([(e.value, e.low, e.high) for e in estimates]).reshape(-1, 3).T
        places = np.arange(len(value)) + width * (index + 0.5) - 0.4
        errors = [value - low, high - value] if (high > low).any() else None
        axes.bar(places, value, width, yerr=errors, label=label, error_kw={"linewidth": 0.8})
    axes.set_ylim(bottom=0)
    axes.grid(axis="x", visible=False)


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}…{name[-11:]}"
