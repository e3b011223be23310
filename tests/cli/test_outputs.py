import io
import json
import re
import sys
from pathlib import Path

import pytest

from shiftlearn.cli import output
from shiftlearn.cli.progress import progress
from shiftlearn.core.errors import missing_extra

BLIF = ".inputs a\n.outputs y z\n.names a y\n1 1\n.names a z\n0 1\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("args", [["export"], ["learn"], ["label", "q.csv"]], ids=lambda a: a[0])
def test_the_targets_file_is_never_overwritten(cli, args):
    Path("f.blif").write_text(BLIF)
    Path("q.csv").write_text("a\n1\n")
    refused = cli(args[0], "f.blif:index=0", *args[1:], "-o", "f.blif")
    assert refused.code == 2 and "would overwrite" in refused.err
    assert Path("f.blif").read_text() == BLIF


@pytest.mark.parametrize(("name", "noted"), [("rule.json", False), ("rule.py", True)])
def test_a_rule_saved_under_another_ending_gets_a_note(cli, name, noted):
    learned = cli("learn", "parity:d=4,k=2", "--method", "parity-correlation", "-o", name)
    assert learned.code == 0 and ("holds JSON" in learned.err) == noted


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_the_bar_leaves_room_for_the_echo_of_ctrl_c(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with pytest.raises(KeyboardInterrupt), progress("Working") as report:
        report(1, 2, "a long status " * 10)
        raise KeyboardInterrupt
    lines = re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", terminal.getvalue()).splitlines()
    assert any("a long status" in line for line in lines)
    assert max(map(len, lines)) + len("^C") < 60


def test_a_narrow_terminal_breaks_lines_between_words_but_never_json(monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    with output.results_to(terminal := Terminal()):
        output.say("some words " * 9)
        output.say_table(["name"] * 4, [["kushilevitz-mansour"] * 4])
        output.say_json({"text": "some words " * 9})
    *lines, last = terminal.getvalue().splitlines()
    assert all(len(line) <= 40 for line in lines if "words" in line)
    assert terminal.getvalue().count("kushilevitz-mansour") == 4
    assert json.loads(last) == {"text": "some words " * 9}


def test_a_missing_extra_names_what_to_install():
    assert 'pip install "torch>=2.4"' in str(missing_extra("this", "torch"))
    assert '"dask[distributed]>=' in str(missing_extra("this", "dask"))
