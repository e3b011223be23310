"""Run what is missing of the study, and draw the paper's figure.

python figure.py [ADDRESS OF A DASK SCHEDULER]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import shiftlearn as sl

here = Path(__file__).parent
result = sl.sweep(here / "study.toml", "results", scheduler=next(iter(sys.argv[1:]), None))
runs = result.to_pandas()
print(result)
print(runs.groupby(["optimizer", "shift.rho"])[["samples", "converged"]].median())

figure = Figure(figsize=(5, 3.5), layout="constrained")
axes = figure.subplots()
for optimizer, own in runs.groupby("optimizer"):
    samples = own.groupby("shift.rho").samples
    axes.plot(samples.median(), "o-", label=optimizer)
    axes.fill_between(samples.min().index, samples.min(), samples.max(), alpha=0.2)
axes.axhline((runs.max_steps * runs.batch).max(), color="grey", linestyle=":", label="the limit")
axes.set(xlabel="share of sparse rows, ρ", ylabel="samples to converge", yscale="log")
axes.legend()
figure.savefig("samples.png", dpi=150)
