import pytest

import shiftlearn as sl
from shiftlearn.io.saved import save_function


def test_a_circuit_lists_its_outputs_until_one_is_chosen(cli, tmp_path):
    path = tmp_path / "f.bench"
    path.write_text(
        "INPUT(a)\nINPUT(b)\nOUTPUT(s)\nOUTPUT(t)\ns = XOR(a, b)\nu = AND(a, b)\nt = OR(a, u)\n"
    )
    whole = cli("inspect", path, "--json").json
    assert whole == {"inputs": ["a", "b"], "outputs": ["s", "t"], "cones": [2, 2]}
    assert f"{path}:index=0" in cli("inspect", path).out
    one = cli("inspect", f"{path}:output=t", "--json").json
    assert (one["outputs"], one["relevant"], one["exact"]) == (["t"], ["a"], True)
    assert cli("inspect", path, "--shift", "uniform").code == 2


@pytest.mark.parametrize(
    ("spec", "shift", "summary"),
    [
        ("parity:d=9,k=3", "uniform", "0 of 3 relevant inputs carry first-order signal (exact)"),
        ("parity:d=9,k=3", "low-weight", "3 of 3 relevant inputs carry first-order signal (exact)"),
        ("parity:d=3,k=3", "biased:p=0", "0 of 3"),
        ("fk:d=9,k=2", "slices", "2 of 2 relevant inputs carry first-order signal that sampling"),
        ("parity:d=9,k=0", "default", "nothing to learn"),
    ],
)
def test_the_diagnosis_of_a_shift(cli, spec, shift, summary):
    assert summary in cli("inspect", spec, "--shift", shift).out
    found = cli("inspect", spec, "--shift", shift, "--json").json
    assert [entry["input"] for entry in found["shift"]["signal"]] == found["relevant"]


def test_names_stay_text_on_the_terminal_and_in_the_plot(cli, tmp_path):
    names = ["[/bold]", r"$\frac{$", "\x1b[2J"]
    save_function(sl.target("fk:d=3,k=3").named(names), tmp_path / "rule.json")
    outcome = cli("inspect", tmp_path / "rule.json", "--plot", tmp_path / "plot.svg")
    assert outcome.code == 0 and "\x1b" not in outcome.out
    assert outcome.out.count("[/bold]") > 2 and r"\x1b[2J" in outcome.out
    assert r"$\frac{$" in (tmp_path / "plot.svg").read_text()


def test_the_plot_shows_the_signal_under_a_mixture(cli, tmp_path):
    plot = tmp_path / "plot.svg"
    assert cli("inspect", "parity:d=12,k=4", "--shift", "low-weight", "--plot", plot).code == 0
    assert "Signal under the shift (exact)" in plot.read_text()
