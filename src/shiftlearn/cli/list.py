"""shiftlearn list"""

from shiftlearn.cli import options, output

_COLUMNS = {"targets": (), "shifts": ("kind",), "methods": ("access", "source"), "matrices": ()}


def command(json: options.Json = False) -> None:
    """List the targets, shifts, methods and sign matrices, with their keys."""
    from shiftlearn.api.catalogue import catalogue

    listing = catalogue()
    if json:
        output.say_json(listing)
        return
    for section, columns in _COLUMNS.items():
        rows = [
            [
                entry["name"],
                " ".join(entry["required"] + [f"[{key}]" for key in entry["optional"]]),
                *(entry[column] for column in columns),
                entry["about"],
            ]
            for entry in listing[section]
        ]
        output.say_table([section, "keys", *columns, ""], rows)
        output.say()
    output.say(
        "Write NAME:key=value,key=value. A target may also be a circuit (c880.bench:index=15),\n"
        "a saved rule or network, or a callable (box.py:function=fails,d=40). A shift may also be\n"
        "a mixture (0.5*uniform+0.5*biased:p=0.02), a saved shift.json, or default, which is\n"
        f"{listing['default_shift']}."
    )
