"""shiftlearn export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from shiftlearn.cli import options, output
from shiftlearn.cli.overwriting import refuse_overwriting_target


def command(
    target: options.Target,
    out: Annotated[
        Path,
        Option("-o", "--out", help="The file to write: .py, .blif, .aig, .aag, .v or .json."),
    ],
    json: options.Json = False,
) -> None:
    """Write a rule or a circuit as Python, BLIF, AIGER or Verilog."""
    from shiftlearn.io.exports.export import export

    refuse_overwriting_target(out, target)
    renamed = export(target, out)
    if json:
        output.say_json({"path": str(out), "renamed": renamed})
    elif out.suffix.lower() == ".py":
        output.say(f"Wrote {out}. Its function rule(x) takes a dict, a row or a NumPy batch.")
    else:
        output.say(f"Wrote {out}.")
