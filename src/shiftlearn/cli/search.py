"""shiftlearn search"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.overwriting import refuse_overwriting_target
from shiftlearn.cli.progress import progress


def command(
    target: options.Target,
    out: Annotated[Path, Option("-o", "--out", help="Save the shift here, as JSON.")],
    family: Annotated[
        bool, Option("--family", help="Serve the target's whole family, not one member.")
    ] = False,
    noise: options.Noise = 0.0,
    budget: Annotated[int, Option(help="The most SGD steps, over all runs.")] = 3_000_000,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Find a training distribution under which the standard network learns a target soonest."""
    from shiftlearn.training.search.search import search

    refuse_overwriting_target(out, target)
    with progress("searching") as report:
        result = search(
            target,
            family=family,
            noise=noise,
            budget=budget,
            seed=seed,
            jobs=jobs,
            out=out,
            progress=report,
        )
    if json:
        output.say_json(result.to_dict())
        return
    for title, key, runs, unfinished in (
        ("raced (rates: relevant and other inputs)", "name", result.candidates, "stopped"),
        ("the winner, on a fresh seed", "target", result.confirmation, "no"),
    ):
        rows = [
            (
                run[key] + (f", run {run['seed']}" if "seed" in run else ""),
                f"{run['steps']:,}",
                f"{run['clean_error']:.4f}",
                "yes" if run["converged"] else unfinished,
            )
            for run in runs
        ]
        output.say_table([title, "steps", "clean error", "converged"], rows)
        output.say()
    output.say("\n".join(result.explanation))
    cost = result.cost
    output.say(
        f"The search screened {cost['screened']} shifts, and cost {cost['steps']:,} steps, "
        f"{cost['labels']:,} labels and {cost['seconds']:.0f} s. The race stops early, so to "
        f"measure the gain, train with --shift uniform --shift {out}"
    )
    output.say(f"Saved the shift in {out}")
