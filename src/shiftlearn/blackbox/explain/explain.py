"""Explain a box that is a function."""

from pathlib import Path

from numpy.typing import ArrayLike

from shiftlearn.blackbox.explain.calls import Box, function_labeller
from shiftlearn.blackbox.explain.explainer import Explainer, strategy_of
from shiftlearn.blackbox.explain.folder import Folder
from shiftlearn.blackbox.explain.inquiry import Inquiry
from shiftlearn.blackbox.explain.strategy import Explanation
from shiftlearn.core.atomic import PathLike, require_folder
from shiftlearn.core.errors import notice
from shiftlearn.io.spaces import SpaceLike, resolve_space


def explain(
    box: Box,
    inputs: SpaceLike | None = None,
    failing: ArrayLike | None = None,
    passing: ArrayLike | None = None,
    goal: str = "cause",
    budget: int | None = None,
    seed: int = 0,
    causes: int = 4,
    candidates: ArrayLike | None = None,
    *,
    jobs: int = 1,
    noise: float = 0.0,
    out: PathLike | None = None,
) -> Explanation:
    """Find what makes a box fail, choosing each run after seeing the answers so far.

    `box` takes an (n, d) array of bits, with n up to `jobs`, and returns 1 for a row that fails, 0
    for one that passes, and NaN for one that cannot be tested. A target's spec can stand in for it.
    `inputs` is a count, a list of names or an `InputSpace`. `failing` and `passing` are rows of
    bits, and `candidates` holds the only rows that may be asked.

    With the goal `effects`, `minimize` or `maximize`, the box returns a number for each row.

    The search stops by itself, or after `causes` causes, or after `budget` runs. On Ctrl-C it
    returns its best guess. `out` is a folder for runs.csv, rule.json and report.html.

    >>> explain(lambda x: x[:, 3] & (1 - x[:, 17]), 30).formula
    'x3 AND NOT x17'
    """
    space = None if inputs is None else resolve_space(inputs)
    outcome = strategy_of(goal).outcome
    labeller = function_labeller(box, space, outcome=outcome, noise=noise, seed=seed, jobs=jobs)
    explainer = Explainer(
        labeller.space,
        goal,
        seed,
        failing=failing,
        passing=passing,
        budget=budget,
        causes=causes,
        candidates=candidates,
        jobs=jobs,
    )
    inquiry = Inquiry(explainer, labeller)
    folder = None if out is None else Folder(Path(out), inquiry)
    if folder:
        require_folder(folder.path)
    try:
        inquiry.run(folder.keep_up if folder else lambda: None)
    finally:
        if folder:
            folder.write_runs()
    if inquiry.interrupted:
        notice("The search was interrupted, and gives what it had found.")
    result = inquiry.result()
    if folder:
        folder.finish(result)
    return result
