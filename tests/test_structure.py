"""The package as type checkers and importers see it."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import shiftlearn

SCRIPT = """\
import shiftlearn as sl

error: float = sl.train("parity:d=8,k=2", noise=0.1, steps=10).runs[0].clean_error
print(sl.fit("labels.csv", seed=1).rule.formula())
sl.train("parity:d=8,k=2", noise="high")  # wrong
sl.train("parity:d=8,k=2", stpes=10)  # wrong
sl.fit("labels.csv", seed="one")  # wrong
sl.trian("parity:d=8,k=2")  # wrong
name: str = sl.design(8, 100).rows  # wrong
"""


@pytest.mark.slow
def test_a_wrong_type_in_a_users_script_fails_mypy(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", "script.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    refused = {int(line.split(":")[1]) for line in printed.splitlines() if ": error:" in line}
    assert refused == {n for n, line in enumerate(SCRIPT.splitlines(), 1) if "# wrong" in line}


def test_no_modules_import_each_other_even_inside_functions():
    root, imports = Path(shiftlearn.__file__).parents[1], {}
    for path in root.glob("shiftlearn/**/*.py"):
        statements = [
            n for n in ast.walk(ast.parse(path.read_bytes())) if type(n) is ast.ImportFrom
        ]
        imports[".".join(path.relative_to(root).with_suffix("").parts)] = {
            name for n in statements for a in n.names for name in (n.module, f"{n.module}.{a.name}")
        }
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError with the cycle
    assert order.index("shiftlearn.core.errors") < order.index("shiftlearn.cli.app")
