"""Write a pytest suite of 300 tests, whose last fails only after one or two of the others.

python examples/polluted_suite.py shop --polluters 2
shiftlearn explain --pytest shop/tests/test_zones.py::test_total
"""

import argparse
import random
from pathlib import Path

VICTIM = "tests/test_zones.py::test_total"
AREAS = "accounts basket coupons delivery emails invoices orders refunds stock zones".split()  # noqa: SIM905
TESTS_IN_AN_AREA = 30

SHOP = """SETTINGS = {"tax": 0, "add_tax": True, "rounding": 2}


def total(prices):
    tax = SETTINGS["tax"] if SETTINGS["add_tax"] else 0
    return round(sum(prices) * (1 + tax), SETTINGS["rounding"])
"""
# These put the setting back, so searching the source for it does not find the polluter.
INNOCENT = """
def test_{name}(monkeypatch):
    monkeypatch.setitem(shop.SETTINGS, "tax", 0)
    assert shop.total([{a}, {b}]) == {a} + {b}
"""
POLLUTER = """
def test_{name}():
    shop.SETTINGS["{key}"] = {value}
    assert shop.total([]) == 0
"""
LAST = """
def test_total():
    assert shop.total([10, 5]) == 15
"""


def write_suite(folder, polluters=1, seed=0):
    """Returns the ids of the polluters. With two, the victim fails only after both."""
    rng, tests = random.Random(seed), Path(folder, "tests")
    tests.mkdir(parents=True, exist_ok=True)
    Path(folder, "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    shop = SHOP if polluters == 1 else SHOP.replace("True", "False")
    Path(folder, "shop.py").write_text(shop)
    places = [(area, number) for area in AREAS for number in range(TESTS_IN_AN_AREA)][:-1]
    leaks = dict(
        zip(rng.sample(places, polluters), [("tax", 0.2), ("add_tax", True)], strict=False)
    )
    texts = dict.fromkeys(AREAS, "import shop\n")
    for area, number in places:
        key, value = leaks.get((area, number), (None, None))
        texts[area] += "\n" + (POLLUTER if key else INNOCENT).format(
            name=f"{area}_{number}", key=key, value=value, a=rng.randrange(99), b=number
        )
    texts[AREAS[-1]] += "\n" + LAST
    for area, text in texts.items():
        (tests / f"test_{area}.py").write_text(text)
    return [f"tests/test_{area}.py::test_{area}_{number}" for area, number in sorted(leaks)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder")
    parser.add_argument("--polluters", type=int, choices=(1, 2), default=1)
    parser.add_argument("--seed", type=int, default=0)
    write_suite(**vars(parser.parse_args()))
