import numpy as np
import pytest
from scipy.stats import binomtest, fisher_exact

from shiftlearn.analysis.audit import assess, assess_by_queries
from shiftlearn.analysis.rates import fisher_test
from shiftlearn.core.bits import seeded


def audit(seed, n, error, noise, rate=0.5, copies=2):
    """A rule's answers and noisy labels. `noise` has a rate for each true label."""
    rng = seeded(seed)
    truth = (rng.random(n) < rate).view(np.uint8)
    flips = rng.random((n, copies)) < np.array(noise)[truth, None]
    return truth ^ (rng.random(n) < error), truth[:, None] ^ flips


@pytest.mark.parametrize("n", [33, 128, 512])
@pytest.mark.parametrize("error", [0, 0.01, 0.1, 0.4])
@pytest.mark.parametrize("noise", [(0, 0), (0.05, 0.05), (0.2, 0.2), (0.02, 0.25)])
def test_the_interval_covers_the_true_error(n, error, noise):
    intervals = [assess(*audit(seed, n, error, noise)).interval for seed in range(100)]
    assert sum(low <= error <= high for low, high in intervals) >= 93


def test_an_exact_rule_gets_a_tight_bound_and_the_noise_is_measured():
    results = [assess(*audit(seed, 512, 0, (0.05, 0.05))) for seed in range(100)]
    assert np.median([r.interval[1] for r in results]) < 0.015
    assert np.mean([r.noise for r in results]) == pytest.approx(0.05, abs=0.003)
    assert sum(r.verdict == "consistent" for r in results) >= 95


@pytest.mark.parametrize(
    ("error", "noise", "rate", "verdict"),
    [
        (0.05, (0.05, 0.05), 0.5, "approximate"),
        (0.0, (0.01, 0.2), 0.3, "consistent"),
        (0.5, (0.05, 0.05), 0.5, "none"),
        (0.0, (0.5, 0.5), 0.5, "none"),
        (0.0, (0.05, 0.05), 0.0005, "too-few-positives"),
    ],
)
def test_verdicts(error, noise, rate, verdict):
    verdicts = [assess(*audit(seed, 512, error, noise, rate)).verdict for seed in range(20)]
    assert verdicts.count(verdict) >= (20 if verdict == "none" else 18)


def test_single_labels_count_noise_as_error_unless_it_is_declared():
    answers, labels = audit(0, 400, 0, (0.1, 0.1), copies=1)
    unknown, declared = assess(answers, labels), assess(answers, labels, noise=0.1)
    high = binomtest(int((answers != labels[:, 0]).sum()), 400).proportion_ci().high
    assert unknown.interval == pytest.approx((0, high)) and unknown.noise is None
    assert declared.interval[1] == pytest.approx((high - 0.1) / 0.8)
    assert (unknown.verdict, declared.verdict) == ("approximate", "consistent")


@pytest.mark.parametrize(
    ("error", "n", "verdict"),
    [(0, 1200, "consistent"), (0.2, 1200, "approximate"), (0.5, 1200, "none"), (0, 8, "none")],
)
def test_verdicts_from_single_labels_of_known_noise(error, n, verdict):
    audits = (audit(seed, n, error, (0.05, 0.05), copies=1) for seed in range(100))
    assert sum(assess(*rows, noise=0.05).verdict == verdict for rows in audits) >= 97


def test_a_constant_is_no_finding_and_its_interval_has_the_noise_taken_out():
    labels = (np.arange(200) < 50).astype(np.uint8)
    result = assess(np.zeros(200, dtype=np.uint8), labels[:, None], 0.1)
    expected = (np.array(binomtest(50, 200).proportion_ci()) - 0.1) / 0.8
    assert result.interval == pytest.approx(expected) and result.verdict == "none"


@pytest.mark.parametrize(
    ("own", "verdict"), [(1, "consistent"), (0.8, "approximate"), (0.5, "none")]
)
def test_verdicts_from_queries(own, verdict):
    result = assess_by_queries(own, constant=-0.5, tolerance=0.01)
    assert (result.verdict, result.error) == (verdict, pytest.approx((1 - own) / 2))


@pytest.mark.parametrize("counts", [(7, 10, 2, 30), (0, 5, 3, 9), (40, 400, 41, 390)])
def test_fishers_test_agrees_with_scipy(counts):
    k, m, other_k, other_m = counts
    expected = fisher_exact([[k, m - k], [other_k, other_m - other_k]], alternative="greater")
    assert fisher_test(*counts) == pytest.approx(expected.pvalue)
