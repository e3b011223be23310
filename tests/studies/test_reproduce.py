import csv
from html.parser import HTMLParser
from importlib import resources

import pytest

import shiftlearn as sl
from shiftlearn.studies.study import read_study

STUDIES = resources.files("shiftlearn.studies") / "figures"
NASTY = "=<b onclick='x()'>$_{&amp;.json"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("name", ["fig1", "fig2", "fig3", "fig4"])
@pytest.mark.parametrize("suffix", ["", "-quick"])
def test_each_figure_is_a_study_with_two_panels(name, suffix):
    study = read_study(STUDIES / f"{name}{suffix}.toml")
    assert [p["plot"] for p in study.panels] == ["curves", "final" if name == "fig1" else "samples"]
    assert {job.run.net for job in study.jobs} == {(1024,) if name < "fig3" else (512, 512, 64)}


@pytest.mark.parametrize("name", ["fig1", "fig2"])
def test_the_first_figures_have_the_papers_setting(name):
    runs = [job.run for job in read_study(STUDIES / f"{name}.toml").jobs]
    assert {(r.noise, r.seed) for r in runs} == {(n, s) for n in (0, 0.02, 0.05) for s in range(5)}
    assert {(r.steps, r.lr, r.batch, r.loss) for r in runs} == {(10**6, 0.01, 64, "square")}


def test_the_report_is_self_contained_and_names_stay_text(tmp_path, cli):
    sl.save(sl.target("parity:d=6,k=2"), tmp_path / NASTY)
    grid = f'[[grid]]\ntarget = "{NASTY}"\nnet = 8\nsteps = 30\nprobe_weights = true\n'
    (tmp_path / "s.toml").write_text(
        f'title = "<i>$a$"\n{grid}{grid}seed = 1\nplot = "samples"\ntitle = "$\\\\bad{{$"\n'
        f'{grid}seed = 2\nplot = "final"\n'
        f'[[grid]]\ntarget = "{NASTY}"\nmethod = "parity-correlation"'
    )
    out = tmp_path / "out"
    assert sl.sweep(tmp_path / "s.toml", out, jobs=1).computed == 4
    assert cli("report", out, "--json").json == {"report": str(out / "report.html")}
    page = Page((out / "report.html").read_text())
    assert NASTY in page.text
    assert "<i>$a$" in page.text
    assert not page.tags & {"b", "i", "script"}
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 2
    assert len(list(out.glob("*.pdf"))) == len(list(out.glob("*.png"))) == 2
    rows = csv.DictReader((out / "results.csv").read_text().splitlines())
    assert [row["target"] for row in rows] == [f"'{NASTY}"] * 4


def test_unknown_figures_and_empty_folders_are_bad_input(cli, tmp_path):
    assert "unknown figure" in cli("reproduce", "fig9", "--out", tmp_path).err
    assert cli("report", tmp_path).code == 2
