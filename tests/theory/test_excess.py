import numpy as np
import pytest
from scipy.stats import binom

from shiftlearn.core.errors import InputError
from shiftlearn.functions.parity import Parity, constant
from shiftlearn.oracles.learner import Learned
from shiftlearn.theory.excess import mean_interval
from shiftlearn.theory.frameworks import PacLearner
from shiftlearn.theory.guarantees import excess_error, samples_needed


class Gambler(PacLearner):
    """Answers x0 with chance 0.7, and otherwise false, which errs where x0 is 1."""

    def fit(self, problem, shift, examples, count, rng):
        rule = Parity(problem.d, [0]) if rng.random() < 0.7 else constant(problem.d, 0)
        return Learned(rule, "consistent")


class NeedsData(PacLearner):
    def fit(self, problem, shift, examples, count, rng):
        examples.draw(count)
        return Learned(Parity(problem.d, [0] if count >= 300 else []), "consistent")


def test_the_estimate_is_the_known_expectation_on_another_test_distribution():
    found = excess_error(
        "parity:d=3,k=1", method=Gambler(), test="biased:p=0.8", noise=0.1, seeds=200
    )
    truth = 0.3 * 0.8 * (1 - 2 * 0.1)
    assert found.interval[0] < truth < found.interval[1] < truth + 0.15
    assert abs(found.mean - truth) < 3 * found.standard_error < 0.07


def test_runs_with_no_error_still_leave_room_for_a_rare_failure():
    found = excess_error("parity:d=10,k=3", method="parity-correlation", noise=0.05, budget=2000)
    assert (found.mean, found.samples) == (0, 2000)
    assert found.interval == pytest.approx((0, 0.9 * (1 - 0.025 ** (1 / 20))))


def test_the_best_error_is_the_targets_own_unless_it_is_given():
    options = {"method": "junta-walk", "corrupt": 0.1, "seeds": 3}
    assert excess_error("junta:d=20,k=3", **options).mean == 0
    given = excess_error("junta:d=20,k=3", best_error=0.04, **options)
    assert given.mean == pytest.approx(0.06, abs=0.01)


@pytest.mark.parametrize("p", [0.02, 0.3, 0.5, 0.97])
def test_the_interval_covers(p):
    low, high = np.transpose([mean_interval(wins / 20, 20) for wins in range(21)])
    assert binom.pmf(np.arange(21), 20, p) @ ((low <= p) & (p <= high)) >= 0.95


def test_the_search_finds_where_the_error_falls_or_gives_up():
    options = {"method": NeedsData(), "epsilon": 0.01, "seeds": 2}
    assert 300 <= samples_needed("parity:d=3,k=1", **options).budget <= 315
    assert samples_needed("parity:d=3,k=1", most=299, **options).budget is None
    assert samples_needed("parity:d=3,k=2", **options).budget is None


@pytest.mark.parametrize(
    "bad", [{"epsilon": -1}, {"seeds": 1}, {"noise": 0.5}, {"method": "nope"}, {"method": Gambler}]
)
def test_bad_arguments_are_refused(bad):
    with pytest.raises(InputError):
        samples_needed("parity:d=3,k=1", **{"epsilon": 0.1, "method": "lstar", **bad})


@pytest.mark.slow
def test_sgd_needs_fewer_samples_under_a_shift():
    options = {"epsilon": 0.05, "seeds": 2, "most": 400_000}
    flat, shifted = (
        samples_needed("parity:d=24,k=6", method=f"sgd:shift={s},units=128,lr=0.05", **options)
        for s in ("uniform", "low-weight")
    )
    assert flat.budget is None
    assert shifted.tried[shifted.budget].mean <= 0.05
    assert all(run.mean > 0.05 for budget, run in shifted.tried.items() if budget < shifted.budget)
