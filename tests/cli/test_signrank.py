import json
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored/v1"


def test_a_certificate_holds_until_it_or_the_matrix_changes(cli, tmp_path):
    matrix, certificate = tmp_path / "m.csv", tmp_path / "c.json"
    matrix.write_text("1,1,1,1\n1,0,1,0\n1,1,0,0\n1,0,0,1\n")
    found = cli("signrank", matrix, "-o", certificate, "--json").json
    assert (found["lower"], found["upper"], found["certified"]) == (3, 3, True)
    assert "exactly 3" in cli("signrank", "--verify", certificate, "hadamard:n=4").out
    other = cli("signrank", "--verify", certificate, "identity:n=4")
    assert other.code == 1
    assert "another matrix" in other.err
    certificate.write_text(json.dumps({**json.loads(certificate.read_text()), "lower": 4}))
    tampered = cli("signrank", "--verify", certificate, matrix, "--json")
    assert (tampered.code, json.loads(tampered.out)["certified"]) == (1, False)


def test_stored_certificates_still_hold(cli):
    for name, subject, value in (
        ("certificate.json", "razborov-sherstov:m=2,width=2", 4),
        ("degree-certificate.json", "and-or:m=2,width=4", 2),
    ):
        found = cli("signrank", "--verify", STORED / name, subject, "--json").json
        assert found == {"lower": value, "upper": value, "certified": True}


def test_a_class_and_a_threshold_degree(cli):
    members = ("--function", "parity:d=9,k=1", "--function", "parity:d=9,k=2")
    assert cli("signrank", *members, "--json").json["upper"] == 2
    assert "degree is exactly 3" in cli("signrank", "--threshold-degree", "parity:d=9,k=3").out


@pytest.mark.parametrize(
    "args",
    [(), ("missing.csv",), ("hadamard:n=4", "--time-limit", -1), ("hadamard:n=4", "--effort", 0)],
)
def test_bad_input(cli, args):
    outcome = cli("signrank", *args)
    assert (outcome.code, outcome.out) == (2, "")
