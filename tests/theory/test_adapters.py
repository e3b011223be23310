import numpy as np
import pytest

from shiftlearn.core.bits import cube, seeded
from shiftlearn.core.errors import InputError
from shiftlearn.distributions.primitives import Finite, uniform
from shiftlearn.functions.parity import Parity, constant
from shiftlearn.oracles.base import Teacher
from shiftlearn.oracles.learner import Learned, Problem
from shiftlearn.oracles.queries import BudgetSpent
from shiftlearn.theory.adapters import FromQueries, FromSamples
from shiftlearn.theory.costs import majority_error, majority_repeats, majority_samples
from shiftlearn.theory.frameworks import BatchLearner, PacLearner
from shiftlearn.theory.learning import learn
from shiftlearn.theory.query.junta_queries import JuntaQueries


class Recorder(BatchLearner):
    """Asks for fixed rows, and reports their labels."""

    def __init__(self, rows):
        self.rows = rows

    def design(self, problem, rng):
        return self.rows, lambda y: Learned(constant(problem.d, 0), "consistent", details={"y": y})


class Elimination(PacLearner):
    """Keeps the parities that fit every example, so one wrong label ruins it."""

    def samples(self, problem):
        return 40

    def fit(self, problem, shift, examples, count, rng):
        x, y = examples.draw(count)
        sets = cube(problem.d)
        fitting = sets[(x @ sets.T % 2 == y[:, None]).all(axis=0)]
        inputs = np.flatnonzero(fitting[0]) if len(fitting) else []
        return Learned(Parity(problem.d, inputs), "consistent")


def labels_through(learner, target, noise):
    plan = learner.plan(Problem(target.d, noise, None, uniform(target.d)), seeded(0))
    return plan.finish(plan.request.open(Teacher(target, noise))).details["y"]


@pytest.mark.parametrize(
    ("points", "noise", "repeats", "samples"),
    [
        (100, 0, 1, 761),
        (100, 0.05, 7, 1348),
        (100, 0.2, 25, 3801),
        (100, 0.4, 265, 37_621),
        (1000, 0.2, 35, 49_518),
    ],
)
def test_the_coupon_collector_and_majority_sizes(points, noise, repeats, samples):
    assert majority_repeats(points, noise, 0.05) == repeats
    assert majority_samples(points, noise, 0.05) == samples


@pytest.mark.parametrize(
    ("target", "method"),
    [("tree:d=50,depth=4", "tree-queries"), ("dnf:d=50,terms=4,width=4", "dnf-queries")],
)
def test_query_learners_learn_from_samples(target, method):
    result = learn(target, method=f"{method}:via=samples", noise=0.05)
    assert result.clean_error < 0.01 and result.bill.queries == 0
    assert result.bill.labels > 10 * result.learned.details["simulated_queries"]


def test_a_sample_learner_learns_from_one_batch():
    result = learn("parity:d=50,k=25", method="parity-correlation:via=queries", noise=0.05)
    assert result.rule.inputs.tolist() == list(range(25))
    assert result.bill.queries == result.bill.labels - result.learned.details["checks"]


@pytest.mark.parametrize("d", [10, 70])
def test_a_repeated_query_gets_independent_labels(d):
    """Keeping only the first label, as printed, would leave the vote wrong with chance 0.2."""
    target, points = Parity(d, range(d)), np.pad(cube(10), ((0, 0), (d - 10, 0)))
    labels = labels_through(FromSamples(Recorder(np.tile(points, (3, 1)))), target, 0.2)
    votes = labels.reshape(3, -1).sum(axis=0) > 1
    assert majority_error(3, 0.2) == pytest.approx(0.104)
    assert np.mean(votes != target(points)) == pytest.approx(0.104, abs=0.03)


def test_majorities_give_a_batch_learner_clean_labels():
    target = Parity(7, range(7))
    labels = labels_through(FromSamples(Recorder(cube(7)), denoise=True), target, 0.3)
    assert np.array_equal(labels, target(cube(7)))


def test_majorities_let_a_noise_free_learner_tolerate_noise():
    assert not learn("parity:d=8,k=5", method=Elimination(), noise=0.2).learned.found
    denoised = learn("parity:d=8,k=5", method=FromQueries(Elimination(), denoise=True), noise=0.2)
    assert denoised.learned.found and denoised.clean_error == 0


def test_a_deterministic_batch_gives_a_deterministic_shift():
    problem, learner = Problem(10, 0.0, None, uniform(10)), FromSamples(JuntaQueries(k=2))
    one, other = (learner.plan(problem, seeded(seed)).request.distribution for seed in (1, 2))
    assert isinstance(one, Finite) and np.array_equal(one.points, other.points)


def test_queries_that_were_never_sampled_end_in_not_found():
    learned = learn("parity:d=8,k=2", method=FromSamples(Recorder(cube(8))), budget=300).learned
    assert not learned.found and "never sampled" in learned.details["reason"]


@pytest.mark.parametrize(
    "method",
    ["lstar:via=samples", "parity-fpds:via=queries", "junta-csq:via=queries", "lstar:denoise=1"],
)
def test_an_adapter_that_does_not_apply_is_refused(method):
    with pytest.raises(InputError, match="via"):
        learn("parity:d=8,k=2", method=method)


@pytest.mark.parametrize("form", [np.asfortranarray, np.float64, np.ndarray.tolist])
def test_from_samples_takes_rows_in_any_form_that_a_batch_does(form):
    rows, target = seeded(0).integers(2, size=(6, 20), dtype=np.uint8), Parity(20, [1, 17])
    for learner in (Recorder(form(rows)), FromSamples(Recorder(form(rows)))):
        assert (labels_through(learner, target, 0) == target(rows)).all()


def test_a_learner_from_examples_cannot_draw_past_its_budget():
    class Greedy(PacLearner):
        def fit(self, problem, shift, examples, count, rng):
            examples.draw(count + 1)

    with pytest.raises(BudgetSpent, match="examples were asked"):
        learn("parity:d=8,k=2", method=Greedy(), budget=100)
