import pytest

from shiftlearn.theory.statistical.separation import run_trial


@pytest.mark.parametrize(
    ("m", "booster", "seeds"),
    [
        (2, "smooth", 5),
        (3, "smooth", 5),
        (3, "majority", 1),
        pytest.param(4, "smooth", 5, marks=pytest.mark.slow),
    ],
)
def test_one_percent_against_the_adversary(m, booster, seeds):
    for seed in range(seeds):
        trial = run_trial(m, booster=booster, seed=seed)
        x, weights = trial.distribution.points, trial.distribution.weights
        error = weights @ (trial.boosted.function(x) != trial.target(x))
        assert trial.errors[-1] == pytest.approx(error)
        assert error <= 0.01
        assert (trial.bill.labels, trial.bill.min_tolerance) == (0, 1e-4)


@pytest.mark.parametrize(
    ("target", "method", "noise"),
    [
        ("block-dnf:m=3", "block-dnf-sq", 0),
        ("block-dnf:m=2,width=6,d=40", "block-dnf-sq:adversary=flip", 0.2),
        ("block-dnf:m=2", "block-dnf-sq:mode=complete", 0),
    ],
)
def test_learn_scores_on_the_balanced_distribution(cli, target, method, noise):
    found = cli("learn", target, "--method", method, "--noise", noise, "--json").json
    assert found["constant_error"] > 0.45
    assert found["clean_error"] <= 0.01
    assert (found["verdict"], found["labels"]) == ("consistent", 0)


def test_a_budget_stops_it_with_a_reason(cli):
    outcome = cli("learn", "block-dnf:m=3", "--method", "block-dnf-sq", "--budget", 4000, "--json")
    assert outcome.json["queries"] <= 4000
    assert "budget" in outcome.err


def test_unknown_blocks(cli):
    outcome = cli("learn", "parity:d=10,k=2", "--method", "block-dnf-sq")
    assert outcome.code == 2
    assert "m=" in outcome.err
