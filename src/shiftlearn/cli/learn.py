"""shiftlearn learn"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.findings import say_findings


def command(
    target: options.Target,
    method: Annotated[
        str, Option("--method", help="A learner, such as auto or junta-csq:k=6. See 'list'.")
    ] = "auto",
    budget: Annotated[
        int | None,
        Option("--budget", help="The most labels or queries to spend. The method has a default."),
    ] = None,
    test: Annotated[
        str | None,
        Option("--test", help="The distribution on which to score; uniform for most methods."),
    ] = None,
    noise: options.Noise = 0.0,
    seed: options.Seed = 0,
    out: Annotated[Path | None, Option("-o", "--out", help="Save the rule here, as JSON.")] = None,
    json: options.Json = False,
) -> None:
    """Choose inputs, label them with a target, and fit a rule, all in memory."""
    from shiftlearn.api.learning import learn
    from shiftlearn.formats.saved import save_function

    result = learn(target, method=method, budget=budget, test=test, noise=noise, seed=seed)
    findings = result.to_dict()
    if out:
        about = ("target", "method", "verdict", "formula", "interval", "clean_error")
        save_function(result.rule, out, {key: findings[key] for key in about})
    if json:
        output.say_json(findings)
        return
    say_findings(findings)
    bill = result.bill
    spent = f"{bill.labels:,} labels" if bill.labels else f"{bill.queries:,} queries"
    if bill.min_tolerance is not None:
        spent += f" of tolerance {bill.min_tolerance:.3g} or more"
    output.say(
        f"Measured   clean error {result.clean_error:.2%} against the target, where the best "
        f"constant has {result.constant_error:.2%}"
    )
    output.say(f"Spent      {spent} and {result.seconds:.1f} s")
    if out:
        output.say(f"Saved      {out}")
