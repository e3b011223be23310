"""shiftlearn list"""

from shiftlearn.cli import options, output

_FACTS = ("kind", "access", "source", "plugin")


def command(json: options.Json = False) -> None:
    """List the targets, shifts, models, methods and other parts, with their keys."""
    from shiftlearn.cli.catalogue import SECTIONS, catalogue

    listing = catalogue()
    if json:
        output.say_json(listing)
        return
    for section in SECTIONS:
        output.say(section.upper())
        for entry in listing[section]:
            keys = " ".join(entry["required"] + [f"[{key}]" for key in entry["optional"]])
            notes = "; ".join(entry[fact] for fact in _FACTS if entry.get(fact))
            output.say_indented("", f"{entry['name']}  {keys}", 2)
            output.say_indented("", entry["about"] + f" ({notes})" * bool(notes), 6)
        output.say()
    output.say(
        "Write NAME:key=value,key=value. A target may also be a circuit (c880.bench:index=15), "
        "a saved rule or network, or a callable (box.py:function=fails,d=40). A shift may also be "
        "a mixture (0.5*uniform+0.5*biased:p=0.02), a saved shift.json, or default, which is "
        f"{listing['default_shift']}."
    )
