"""The command line: one thin module a verb, each with a function named `command`.

A verb imports the library inside `command`, so that `--help` stays quick.
"""

from shiftlearn.cli.app import main, run

__all__ = ["main", "run"]
