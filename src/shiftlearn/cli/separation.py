"""shiftlearn separation"""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.progress import progress


def command(
    m: Annotated[int, Option("--m", help="The number of blocks, each of m² inputs; up to 8.")] = 3,
    tolerance: Annotated[
        float, Option("--tolerance", help="How far the adversary may move each answer.")
    ] = 1e-4,
    adversary: Annotated[
        str, Option("--adversary", help="flip, shrink, inflate, round, random or exact.")
    ] = "flip",
    booster: Annotated[
        Literal["smooth", "majority"],
        Option("--booster", help="The smooth booster, or boost-by-majority."),
    ] = "smooth",
    seed: options.Seed = 0,
    out: Annotated[
        Path | None,
        Option("-o", "--out", help="A folder for the plot, the certificate and the rule."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Learn a block DNF by statistical queries, and certify its class's dimension complexity."""
    from shiftlearn.theory.statistical.separation import separation

    with progress("boosting") as report:
        result = separation(
            m,
            tolerance=tolerance,
            adversary=adversary,
            booster=booster,
            seed=seed,
            on_round=lambda step: report(_done(step.error), 1, f"error {step.error:.3f}"),
        )
    saved = result.save(out) if out else []
    if json:
        output.say_json(result.to_dict())
        return
    _describe(result.to_dict())
    for path in saved:
        output.say(f"Saved {path}")


def _done(error: float) -> float:
    """The error falls about geometrically, from 0.5 to 0.01."""
    return min(1.0, max(0.0, math.log(0.5 / max(error, 0.01)) / math.log(50)))


def _describe(found: dict[str, Any]) -> None:
    output.say(f"Block DNFs with m = {found['m']}, on {found['inputs']} inputs\n")
    output.say(
        f"Measured   true error {found['error']:.2%} on the {found['distribution']} distribution "
        f"that it learned from\n           {found['rounds']} rounds, {found['seconds']:.1f} s and "
        f"{found['queries']:,} queries of tolerance "
        f"{found['min_tolerance']:g}, against the adversary '{found['adversary']}'"
    )
    for predictor in found["linear_predictors"]:
        memorises = ", enough to memorise the support" if predictor["memorises"] else ""
        output.say(
            f"           best kernel predictor found at degree {predictor['degree']}: error "
            f"{predictor['error']:.2%} with {predictor['features']:,} features{memorises}"
        )
    output.say(
        f"Certified  dimension complexity between {found['dc_lower']:,} and {found['dc_upper']:,}"
    )
    output.say(f"\n{found['note']}")
