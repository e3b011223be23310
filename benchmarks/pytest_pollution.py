"""How many runs `explain --pytest` needs to name the polluters among 300 tests.

    python benchmarks/pytest_pollution.py [--seeds 40] [--first 0]

Each seed plants the polluters elsewhere, and seeds the search. A run is a real pytest process,
counted by the suite's own conftest.py, so collection and confirmation are included.
"""

import argparse
import json
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "polluted_suite.py"))
COUNTER = "with open('runs', 'a') as file:\n    file.write('.')\n"


def measure(polluters, seed):
    """The processes that ran, and whether just the planted tests were confirmed."""
    with tempfile.TemporaryDirectory() as folder:
        planted = EXAMPLE["write_suite"](folder, polluters, seed)
        Path(folder, "conftest.py").write_text(COUNTER)
        words = ["explain", "--pytest", EXAMPLE["VICTIM"], "--seed", str(seed), "--json"]
        words += ["--pytest-command", f"'{sys.executable}' -m pytest"]
        done = subprocess.run(
            [sys.executable, "-m", "shiftlearn", *words],
            cwd=folder,
            capture_output=True,
            check=True,
        )
        found = json.loads(done.stdout)
        exact = found["verdict"] == "confirmed" and set(found["relevant"]) == set(planted)
        return len(Path(folder, "runs").read_text()), exact


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first", type=int, default=0)
    given = parser.parse_args()
    for polluters in (1, 2):
        seeds = range(given.first, given.first + given.seeds)
        runs, exact = zip(*(measure(polluters, seed) for seed in seeds), strict=True)
        print(
            f"{polluters} of 300: median {statistics.median(runs):g} runs, from {min(runs)} to "
            f"{max(runs)}; exact and confirmed in {sum(exact)} of {len(seeds)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
