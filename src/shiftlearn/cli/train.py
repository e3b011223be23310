"""shiftlearn train"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.progress import progress
from shiftlearn.cli.runs import say_runs


def command(
    target: options.Target,
    shift: Annotated[
        list[str] | None,
        Option(help="A training distribution; repeat it to compare. Without it: uniform, default."),
    ] = None,
    test: Annotated[str, Option(help="The test distribution.")] = "uniform",
    noise: options.Noise = 0.0,
    seed: options.Seed = 0,
    seeds: Annotated[int, Option(help="Runs for each shift, with consecutive seeds.")] = 1,
    steps: Annotated[int, Option(help="The most SGD steps that a run takes.")] = 1_000_000,
    no_stop: Annotated[bool, Option("--no-stop", help="Go on after converging.")] = False,
    net: Annotated[str, Option(help="The hidden layers' widths, as in 512,512,64.")] = "1024",
    lr: Annotated[float, Option(help="The learning rate.")] = 0.01,
    batch: Annotated[int, Option(help="Rows in a batch.")] = 64,
    eval_every: Annotated[int, Option(help="Steps between evaluations.")] = 1000,
    engine: Annotated[str, Option(help="auto, fused, numpy or torch.")] = "auto",
    device: Annotated[str, Option(help="A PyTorch device, such as cuda.")] = "cpu",
    loss: Annotated[str, Option(help="square, hinge, logistic or covariance.")] = "square",
    momentum: Annotated[float, Option(help="As in PyTorch's SGD.")] = 0.0,
    weight_decay: Annotated[float, Option(help="As in PyTorch's SGD.")] = 0.0,
    train_size: Annotated[
        int | None, Option(help="Reuse a fixed set of this many examples, not fresh batches.")
    ] = None,
    then: Annotated[str | None, Option(help="A curriculum's second shift.")] = None,
    switch: Annotated[int | None, Option(help="The step at which --then begins.")] = None,
    ramp: Annotated[int, Option(help="Steps over which --then takes over.")] = 0,
    also_test: Annotated[
        list[str] | None, Option(help="A further test distribution; repeatable.")
    ] = None,
    probe_weights: Annotated[
        bool, Option("--probe-weights", help="Track the first layer's weight on relevant inputs.")
    ] = False,
    probe_fourier: Annotated[
        list[str] | None, Option(help="Track the Fourier coefficient of a set, as in 0,1,2.")
    ] = None,
    jobs: options.Jobs = None,
    out: Annotated[
        Path | None, Option("-o", "--out", help="A folder for the curves, a plot and the weights.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Train a standard network on a target, under one or more training distributions."""
    arguments: dict[str, Any] = {k: v for k, v in locals().items() if v is not None and k != "json"}
    from shiftlearn.training.train import Training, TrainingInterrupted, train

    def show(training: Training) -> None:
        say_runs(training.to_dict(), json)
        if out and training.runs and not json:
            output.say(f"Saved the curves, their plot and the weights in {out}")

    try:
        with progress("training") as report:
            training = train(**arguments, progress=report)
    except TrainingInterrupted as interruption:
        output.tell(f"Interrupted, with {len(interruption.training.runs)} finished.")
        show(interruption.training)
        raise
    show(training)
