"""A staircase under uniform inputs, and its top term alone with and without a shift.

python benchmarks/staircase.py [docs/img/staircase.png]
"""

import sys

import shiftlearn as sl
from shiftlearn.plots.figures import Panel, figure_of
from shiftlearn.plots.style import save_figure

SIZE = "d=50,k=7"
OPTIONS = {"net": 256, "seeds": 3, "probe": "fourier", "eval_every": 200, "no_stop": True}


def records(target, shifts, steps):
    runs = sl.train(f"{target}:{SIZE}", shifts, steps=steps, **OPTIONS).runs
    for run in runs:
        print(run.target, run.shift, run.seed, run.converged_at, f"{run.clean_error:.4f}")
    return [run.to_dict() | {"curve": run.curve} for run in runs]


if __name__ == "__main__":
    whole = records("staircase", "uniform", 8000)
    top = records("monomial", ["uniform", "default"], 30_000)
    panels = [
        Panel(f"staircase:{SIZE}, uniform inputs", "probes", whole),
        Panel("its top term alone", "curves", top),
    ]
    save_figure(figure_of(panels), sys.argv[1] if len(sys.argv) > 1 else "staircase.png")
