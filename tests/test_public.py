"""What a release offered stays. To record additions, run this file with Python."""

import inspect
from pathlib import Path

import typer.main

import shiftlearn
from shiftlearn.cli.app import _app
from shiftlearn.cli.catalogue import SECTIONS, catalogue

PINNED = Path(__file__).parent / "stored/public.txt"


def offered():
    for name in shiftlearn.__all__:
        yield f"python {name}"
        item = getattr(shiftlearn, name)
        if not (isinstance(item, type) and issubclass(item, Exception)):
            for position, p in enumerate(inspect.signature(item).parameters.values()):
                place = "keyword" if p.kind is p.KEYWORD_ONLY else position
                yield f"python {name} {place} {p.name}"
    for verb, command in typer.main.get_command(_app("")).commands.items():
        yield from (f"cli {verb} {flag}" for option in command.params for flag in option.opts)
    for section in SECTIONS:
        for entry in catalogue()[section]:
            for key in ("", *entry["required"], *entry["optional"]):
                yield f"{section} {entry['name']} {key}".strip()


def test_the_public_names_parameters_flags_and_keys_are_the_pinned_ones():
    assert set(offered()) == set(PINNED.read_text().splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(offered())))
