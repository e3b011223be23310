"""The flags of `explain --pytest`."""

from collections.abc import Mapping
from typing import Annotated

from typer import Option

from shiftlearn.core.errors import InputError

Victim = Annotated[
    str | None,
    Option(
        "--pytest",
        metavar="TEST_ID",
        help="Find the tests that make this one fail. Arguments after -- go to pytest.",
    ),
]
PytestCommand = Annotated[
    str | None,
    Option(
        "--pytest-command",
        metavar="CMD",
        help="How to start the project's pytest, such as 'uv run pytest', if it is not found.",
    ),
]


def refuse_beside_pytest(given: Mapping[str, object]) -> None:
    """`given` says whether each flag that makes no sense for a suite was given."""
    if flag := next((flag for flag, value in given.items() if value), None):
        raise InputError(
            f"{flag} does not go with --pytest, whose inputs are the tests and whose outcome is "
            "whether one of them fails. Put pytest's own arguments after --."
        )
