"""shiftlearn learn"""

from typing import Annotated

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.findings import RuleFile, save_rule, say_field, say_findings
from shiftlearn.cli.overwriting import refuse_overwriting_target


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
    corrupt: Annotated[
        float,
        Option(
            "--corrupt", help="The share of inputs whose label is always wrong: agnostic noise."
        ),
    ] = 0.0,
    seed: options.Seed = 0,
    out: RuleFile = None,
    json: options.Json = False,
) -> None:
    """Choose inputs, label them with a target, and fit a rule, all in memory."""
    from shiftlearn.theory.learning import learn

    refuse_overwriting_target(out, target)
    result = learn(
        target, method=method, budget=budget, test=test, noise=noise, seed=seed, corrupt=corrupt
    )
    findings = result.to_dict()
    if out:
        save_rule(result.rule, out, findings)
    if json:
        output.say_json(findings)
        return
    say_findings(findings)
    bill = result.bill
    spent = [f"{bill.labels:,} labels"] * bool(bill.labels)
    if bill.min_tolerance is not None:
        spent.append(f"{bill.queries:,} queries of tolerance {bill.min_tolerance:.3g} or more")
    say_field(
        "Measured",
        f"clean error {result.clean_error:.2%} against the target, where the best constant has "
        f"{result.constant_error:.2%}",
    )
    say_field("Spent", ", ".join([*spent, f"{result.seconds:.1f} s"]))
    if out:
        say_field("Saved", str(out))
