"""The checks' error rates, on simulated commands."""

import numpy as np
import pytest

from shiftlearn.blackbox.run import doubts
from shiftlearn.blackbox.run.pace import Pace


def breakdown(rates, rng, breaks_at=None):
    """The runs that are dropped, or None. Row i fails with the chance rates[i]."""
    spells, runs = [doubts.DrySpell(0), doubts.DrySpell(1)], iter(range(10**6))

    def run(row):
        return int(next(runs) >= (breaks_at or 10**6) or rng.random() < rates[row])

    for row in range(len(rates)):
        label = run(row)
        level = doubts.SUSPICIOUS if row < len(rates) - 1 else doubts.SUSPICIOUS_AT_THE_END
        for spell in spells:
            spell.add(row, label)
            if spell.is_suspicious(level) and spell.is_breakdown(run):
                return spell.rows
    return None


@pytest.mark.parametrize("rates", [[0.5], [0.02], [0.98], [0, 0, 0, 1], [0.05, 0.05, 0.5]])
def test_a_flaky_command_is_not_called_broken(rates):
    rng = np.random.default_rng(0)
    assert not any(breakdown(rng.choice(rates, 300), rng) for _ in range(100))


@pytest.mark.parametrize(("rates", "breaks_at"), [([0, 0, 0, 1], 150), ([0, 1, 1], 40), ([0], 396)])
def test_every_run_after_a_breakdown_is_dropped(rates, breaks_at):
    rng = np.random.default_rng(0)
    for _ in range(20):
        dropped = breakdown(rng.choice(rates, 400), rng, breaks_at)
        assert dropped[0] <= breaks_at + 1 and len(dropped) < 150


@pytest.mark.parametrize(
    ("noise", "spoiled", "least", "most"),
    [(0, 0, 0, 0), (0.05, 0, 0, 0.03), (0.5, 0, 0, 0.03), (0, 0.2, 0.97, 1), (0.02, 0.2, 0.9, 1)],
)
def test_a_clash_is_told_from_flakiness(noise, spoiled, least, most):
    rng = np.random.default_rng(0)

    def alone(row):
        return rng.random() < noise

    def clashes():
        labels = [alone(row) ^ (rng.random() < spoiled) for row in range(200)]
        return doubts.runs_clash(enumerate(labels), alone)

    assert least <= np.mean([clashes() for _ in range(400)]) <= most


def test_the_pace_leaves_out_a_slow_start():
    pace, ends = Pace(4), [60 + 2 * (run // 4) for run in range(100)]
    estimates = {end: pace.seconds_left(end, 99 - run) for run, end in enumerate(ends[:16])}
    assert estimates == {60: None, 62: None, 64: None, 66: ends[-1] - 66}
