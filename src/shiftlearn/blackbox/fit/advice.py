"""Why a verdict is what it is, and what to run next."""

import shlex
from collections.abc import Sequence

from shiftlearn.analysis.audit import Assessment
from shiftlearn.blackbox.design.batches import useful_budget
from shiftlearn.blackbox.fit.exactness import Exactness
from shiftlearn.core.bits import Bits
from shiftlearn.oracles.learner import Learned

_LOOSE_BOUND = 0.1
_LEAST_BATCH = 32


def reason(
    audit: Assessment, y: Bits, useful: int, guess: bool, wrong: int, exactness: Exactness
) -> str | None:
    """`guess` says that there is a rule, and `wrong` counts the rows that it contradicts."""
    around = "Design a batch --around a configuration that gives it."
    if y.min() == y.max():
        return (
            f"every label is {y[0]}, so there is nothing to explain. Check that the labels can be "
            f"{1 - y[0]} at all. {around}"
        )
    if audit.flaky:
        return (
            "label 1 is concentrated where the rule holds, yet is not the usual label on all of "
            "it. The bound needs noise below one half, so go by precision and recall."
        )
    if audit.verdict == "approximate" and wrong and exactness.possible and exactness.repeats:
        return f"repeats never disagree, yet the rule contradicts {wrong:,} of the {len(y):,} rows."
    if audit.verdict in ("consistent", "approximate"):
        return None
    if guess and not wrong and exactness.complete:
        return (
            f"this guess fits all {len(y):,} rows, and there are no others, so it is exact unless "
            "a label is wrong. Repeats would show that, or --noise 0 declares it."
        )
    if guess and not wrong:
        return f"this guess fits all {len(y):,} rows, but they are too few to confirm it."
    if audit.verdict == "too-few-positives":
        rare = int(y.mean() < 0.5)
        return (
            f"label {rare} is on {int((y == rare).sum()):,} of {len(y):,} rows, and too rare on "
            f"the audit rows, beyond what noise gives, to {'confirm' if guess else 'find'} a rule. "
            f"{around} If those should be enough, check that the labels still line up with their "
            "rows."
        )
    if guess:
        return f"{audit.rows} audit rows are too few to confirm this guess."
    if len(y) < useful:
        return (
            f"{len(y):,} labels are too few to find and confirm a rule on this many inputs. "
            f"Give it a budget of {useful:,} or more."
        )
    return (
        f"no rule beat a constant on the {audit.rows:,} audit rows. The labels may be noise, or "
        "the rule may need more labels."
    )


def next_step(learned: Learned, labels: int, files: Sequence[str]) -> str | None:
    """A command that would settle more, for the rows that were read from `files`."""
    if learned.verdict == "consistent" and learned.interval[1] <= _LOOSE_BOUND:
        return None
    useful = useful_budget("auto", learned.function.d)
    budget, aim = max(labels, _LEAST_BATCH), "--top-up"
    if learned.details["complete"]:
        why = "to repeat every row"
    elif learned.details["positive_rate"] in (0, 1):
        why = "to look for the other label"
    elif learned.found:
        why = "to narrow the bound" if learned.verdict == "consistent" else "to refine the rule"
    elif labels < useful or learned.verdict == "too-few-positives":
        budget, aim, why = _LEAST_BATCH, "--next", "to test the suspects, a few runs at a time"
    else:
        why = "to try with twice the rows"
    given = [word for file in files or ["labels.csv"] for word in (aim, file)]
    command = shlex.join(
        ["shiftlearn", "design", *given, "--budget", str(budget), "-o", "more.csv"]
    )
    why += "" if files else " (from a file of just the inputs and a column named label)"
    return f"{why}: {command}"
