import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import seeded
from shiftlearn.distributions.shifts import DEFAULT_SHIFT
from shiftlearn.training.search.candidates import propose
from shiftlearn.training.search.proxies import Profile


def test_it_finds_a_shift_for_a_parity_that_train_can_use(cli, tmp_path):
    target, out = "parity:d=20,k=10", tmp_path / "shift.json"
    found = cli("search", target, "--budget", 150_000, "-o", out, "--json").json
    raced = {candidate["name"]: candidate for candidate in found["candidates"]}
    assert {"uniform", DEFAULT_SHIFT} <= raced.keys()
    assert raced[found["name"]]["converged"]
    assert not raced["uniform"]["converged"]
    runs = found["candidates"] + found["confirmation"]
    assert "frozen paced" in raced
    cost = found["cost"]
    assert cost["steps"] == cost["pacing_steps"] + sum(run["steps"] for run in runs) <= 150_000
    assert len({run["seed"] for run in found["confirmation"]}) == 3
    assert sl.train(target, out, steps=40_000).runs[0].converged


def test_a_family_is_confirmed_on_other_members_whatever_the_jobs():
    first, second = (sl.search("fk:d=12,k=5", family=True, budget=5000, jobs=n) for n in (1, 2))
    assert len({run["target"] for run in first.confirmation}) == 3
    assert first.candidates == second.candidates
    assert first.cost["steps"] <= 5000


def test_the_proxies_want_both_signal_and_coverage():
    profile = Profile(sl.target("parity:d=12,k=8"), seeded(0))
    specs = ["uniform", "biased:p=0.0001", "low-weight"]
    promise = [profile.promise(sl.distribution(spec, 12), seeded(0)) for spec in specs]
    assert profile.relevant.tolist() == list(range(8))
    assert np.argmax(promise) == 2


def test_sensitive_anchors_lie_where_a_rare_term_decides():
    profile = Profile(sl.target(lambda x: x[:, :6].all(axis=1), d=12), seeded(0))
    proposals = [variants[0] for variants in propose([profile], seeded(0))]
    few = next(c.distribution for c in proposals if "16 sensitive" in c.name)
    assert sum(anchor.startswith("111111") for anchor in few.anchors) >= 15
    assert len(set(few.flips[:6])) == len(set(few.flips[6:])) == 1


def test_a_shift_for_a_family_treats_all_inputs_alike():
    profiles = [Profile(sl.target(f"fk:d=12,k=5,seed={seed}"), seeded(0)) for seed in (1, 2)]
    for variants in propose(profiles, seeded(0)):
        assert all(len(set(candidate.distribution.flips)) == 1 for candidate in variants)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("parity:d=5,k=0", "nothing to search for"),
        ("parity:d=5,k=2 --budget 3", "budget must be"),
        ("parity:d=5,k=2,seed=1 --family", "one member"),
    ],
)
def test_bad_input_is_refused(cli, tmp_path, arguments, message):
    outcome = cli("search", *arguments.split(), "-o", tmp_path / "shift.json")
    assert outcome.code == 2
    assert message in outcome.err


def test_a_race_that_nothing_wins_stays_within_the_budget():
    assert sl.search("parity:d=70,k=70", budget=1000, jobs=1).cost["steps"] <= 1000
