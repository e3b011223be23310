"""The Berkeley Logic Interchange Format. Hierarchy is flattened into the top model."""

from collections.abc import Collection

import numpy as np

from shiftlearn.core.atomic import PathLike
from shiftlearn.core.errors import InputError, at_line, excerpt, notice, suggest
from shiftlearn.core.limits import require_gates
from shiftlearn.functions.netlist import Netlist
from shiftlearn.io.circuits import yosys
from shiftlearn.io.circuits.blif_syntax import Instance, Model, parse_models
from shiftlearn.io.circuits.claims import within
from shiftlearn.io.circuits.ordering import topological_order
from shiftlearn.io.circuits.signals import Signals, buffer


def parse_blif(text: str, path: PathLike, model: str | None = None) -> Netlist:
    """`model` is the top, which by default is the model that no other uses."""
    lines = text.rstrip().split("\n")
    models = parse_models(lines, path)
    if not models:
        raise at_line(path, len(lines), "the file ends with no model. Is it cut short?")
    if model is not None and model not in models:
        raise InputError(f"{path} has no model '{model}'. {suggest(model, models)}")
    top = _top(models, path) if model is None else models[model]
    models = _used_models(top, models, path)
    signals = Signals(path)
    for name, line in top.inputs:
        signals.input(name, line)
    for name, line in top.outputs:
        signals.output(name, line)
    # A signal inside an instance gets a prefix with #, which no name in the file can hold.
    pending = [(top, "")]
    for part, prefix in pending:
        for name, literal in yosys.CONSTANTS.items():
            signals.constant_if_undriven(prefix + name, literal)
        for name, next_state, line in part.latches:
            signals.latch(prefix + name, prefix + next_state, line)
        for cover in part.covers:
            *operands, name = (prefix + signal for signal in cover.signals)
            signals.gate(name, operands, cover.wire, cover.line)
        for instance in part.instances:
            if instance.model not in models:
                _add_cell(signals, instance, prefix, path)
                continue
            child, inner = models[instance.model], f"{instance.model}#{len(pending)}/"
            pending.append((child, inner))
            inputs = {name for name, _ in child.inputs + child.clocks}
            for formal, actual in instance.pins.items():
                ends = (inner + formal, prefix + actual)
                driven, driver = ends if formal in inputs else ends[::-1]
                signals.gate(driven, [driver], buffer, instance.line)
    for name, line in top.clocks:
        signals.input_if_needed(name, line)
    return signals.finish(len(lines))


def _top(models: dict[str, Model], path: PathLike) -> Model:
    used = {instance.model for model in models.values() for instance in model.instances}
    tops = [model for name, model in models.items() if name not in used and not model.black_box]
    if len(tops) > 1:
        notice(
            f"{path} has {len(tops)} models that no other uses, and the first, "
            f"{excerpt(tops[0].name)}, is read. Choose another as in {path}:model={tops[1].name}"
        )
    return tops[0] if tops else next(iter(models.values()))


def _add_cell(signals: Signals, instance: Instance, prefix: str, path: PathLike) -> None:
    name, line = excerpt(instance.model), instance.line
    if (cell := yosys.cell(instance.model)) is None:
        raise at_line(
            path,
            line,
            f".subckt uses the model {name}, whose logic is not in this file. Append the model, "
            "or reduce the design to plain gates, as Yosys's synth does.",
        )
    output = "Q" if cell.holds_state else "Y"
    if output not in instance.pins:
        return
    if absent := [pin for pin in cell.pins if pin not in instance.pins]:
        raise at_line(path, line, f"{name} needs its pin {absent[0]}. Is the file cut short?")
    driven = prefix + instance.pins[output]
    if cell.holds_state:
        signals.latch(driven, next_state := f"{driven}#next", line)
        driven = next_state
    signals.gate(driven, [prefix + instance.pins[pin] for pin in cell.pins], cell.logic, line)


def _used_models(top: Model, models: dict[str, Model], path: PathLike) -> dict[str, Model]:
    """Those with logic that the top needs. Recursion, and a size past the limit, are refused."""
    listed, position = [top], {top.name: 0}
    for model in listed:
        for instance in model.instances:
            child = models.get(instance.model)
            if child and not child.black_box and child.name not in position:
                position[child.name] = len(listed)
                listed.append(child)
    instances = [instance for model in listed for instance in model.instances]
    ports = {m.name: {name for name, _ in m.inputs + m.outputs + m.clocks} for m in listed}
    for instance in instances:
        _require_ports(instance, ports.get(instance.model, instance.pins), path)
    order, cyclic = topological_order(
        np.cumsum([0] + [len(model.instances) for model in listed]),
        np.array([position.get(instance.model, -1) for instance in instances]),
    )
    if cyclic is not None:
        model = listed[cyclic]
        raise at_line(path, model.line, f"the model {excerpt(model.name)} contains itself")
    sizes: dict[str, int] = {}
    for model in (listed[m] for m in order):
        inside = sum(1 + len(part.pins) + sizes.get(part.model, 0) for part in model.instances)
        sizes[model.name] = len(model.covers) + len(model.latches) + inside
        within(require_gates, sizes[model.name], path, model.line)
    return {model.name: model for model in listed}


def _require_ports(instance: Instance, ports: Collection[str], path: PathLike) -> None:
    if unknown := [pin for pin in instance.pins if pin not in ports]:
        problem = f"{excerpt(instance.model)} has no port {excerpt(min(unknown))}"
        raise at_line(path, instance.line, problem)
