"""Netlists that Yosys and ABC really write, against those programs' own simulation and proofs."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core.bits import cube
from shiftlearn.io.circuits import yosys
from shiftlearn.io.circuits.reader import read_netlist

pytestmark = pytest.mark.filterwarnings("ignore::shiftlearn.core.errors.ShiftlearnWarning")
needs_tools = pytest.mark.skipif(
    not (shutil.which("yosys") and shutil.which("berkeley-abc")), reason="needs Yosys and ABC"
)

FOLDER = Path(__file__).parent / "synthesised"
SOURCE = FOLDER / "designs.v"
DESIGNS = re.findall(r"module (top_\w+)", SOURCE.read_text())
# Each continues from the last. Yosys 0.23 wrote the stored files, named for a design and a way.
WAYS = {
    "nested": "synth -top {top}; write_blif",
    "implicit": "write_blif -impltf",
    "cells": "write_blif -icells -conn -attr -param -cname",
    "flat": "design -load source; synth -flatten -top {top}; write_blif",
    "muxes": "muxcover; write_blif -icells",
    "gates": "techmap; abc -g gates,NMUX; write_blif -gates -icells",
    "cmos": "abc -g cmos4; write_blif -icells -noalias",
    "luts": "abc -lut 4; write_blif -blackbox",
}
CYCLES = 60


def run(program, script, folder):
    flag = "-p" if program == "yosys" else "-c"
    done = subprocess.run([program, flag, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr
    return done.stdout


def step(netlist, values):
    """The outputs by name and the next state, for one row."""
    x = np.array([values], dtype=np.uint8)
    both = replace(netlist, outputs=(*netlist.outputs, *netlist.next_states), next_states=())
    bits, count = both.evaluate(x)[0].tolist(), len(netlist.outputs)
    return dict(zip(netlist.output_names, bits[:count], strict=True)), bits[count:]


def trace(netlist, stimulus):
    state, outputs = [0] * len(netlist.next_states), []
    for row in stimulus:
        primary = netlist.input_names[: netlist.d - len(state)]
        shown, state = step(netlist, [row[name] for name in primary] + state)
        outputs.append(shown)
    return outputs


@pytest.mark.slow
@needs_tools
@pytest.mark.parametrize("top", DESIGNS)
def test_every_way_agrees_with_the_simulation_of_the_source(tmp_path, top):
    # An asynchronous reset is read as taking effect at the next step.
    (tmp_path / "plain.v").write_text(SOURCE.read_text().replace(", negedge rst_n", ""))
    steps = [f"{script.format(top=top)} {way}.blif" for way, script in WAYS.items()]
    run("yosys", "; ".join([f"read_verilog {SOURCE}; design -save source", *steps]), tmp_path)
    netlists = {way: read_netlist(tmp_path / f"{way}.blif") for way in WAYS}
    flat = netlists["flat"]
    inputs = flat.input_names[: flat.d - len(flat.next_states)]
    bits = np.random.default_rng(0).integers(2, size=(CYCLES, len(inputs))).tolist()
    stimulus = [dict(zip(inputs, row, strict=True)) for row in bits]
    sets = " ".join(
        f"-set-at {t} {n} {v}" for t, row in enumerate(stimulus, 1) for n, v in row.items()
    )
    shows = " ".join(f"-show {name}" for name in flat.output_names)
    printed = run(
        "yosys",
        f"read_verilog plain.v; prep -flatten -top {top}; memory_map; "
        f"sat -seq {CYCLES} -set-init-zero {sets} {shows}",
        tmp_path,
    )
    expected = [{} for _ in stimulus]
    for time, name, digits in re.findall(r"^ +(\d+) \\(\w+) .* ([01]+)$", printed, re.M):
        for i, bit in enumerate(reversed(digits)):
            expected[int(time) - 1][f"{name}[{i}]" if len(digits) > 1 else name] = int(bit)
    for way, netlist in netlists.items():
        assert trace(netlist, stimulus) == expected, way


@pytest.mark.slow
@needs_tools
@pytest.mark.parametrize("top", DESIGNS[:6])
def test_abc_proves_that_what_it_wrote_is_read_right(tmp_path, top):
    run("yosys", f"read_verilog {SOURCE}; synth -flatten -top {top}; write_blif y.blif", tmp_path)
    ways = {
        "a.aig": "strash; dc2; write_aiger -s",
        "b.blif": "strash; if -K 4; write_blif",
        "c.bench": "strash; write_bench -l",
        "d.bench": "strash; if -K 3; write_bench",
        "e.pla": "collapse; write_pla",
    }
    run("berkeley-abc", "; ".join(f"read y.blif; {w} {name}" for name, w in ways.items()), tmp_path)
    names = ["y.blif", *ways]
    for name in names:
        sl.export(tmp_path / name, tmp_path / f"ours-{name}.aig")
    proofs = run("berkeley-abc", "; ".join(f"cec y.blif ours-{n}.aig" for n in names), tmp_path)
    assert proofs.count("Networks are equivalent") == len(names), proofs


@pytest.mark.slow
@needs_tools
def test_every_flip_flop_is_as_yosys_lowers_it(tmp_path):
    run("yosys", "read_verilog +/simcells.v; write_rtlil cells.il", tmp_path)
    names = re.findall(r"^module \\(\S+)", (tmp_path / "cells.il").read_text(), re.M)
    cells = {name: yosys.cell(name) for name in names if name != "$_TBUF_"}
    assert len(cells) > 130 and all(cells.values())
    # Yosys cannot lower a latch with a set or a reset.
    stateful = [
        n for n in cells if cells[n].holds_state and not re.search("_SR_|LATCHSR|LATCH_..._$", n)
    ]
    text = ".model m\n.inputs C D E R S L AD\n.outputs " + " ".join(f"q{n}" for n in stateful)
    for name in stateful:
        pins = [*cells[name].pins[1:], *"C" * ("DFF" in name)]
        text += f"\n.subckt {name} Q=q{name} " + " ".join(f"{pin}={pin}" for pin in pins)
    (tmp_path / "cells.blif").write_text(text + "\n.end\n")
    script = "read_blif cells.blif; async2sync; dffunmap; techmap; write_blif -icells lowered.blif"
    run("yosys", script, tmp_path)
    ours, lowered = (read_netlist(tmp_path / f"{name}.blif") for name in ("cells", "lowered"))
    assert not re.search(
        r"subckt \$_(DFFE|SDFF|ALDFF|DFFSR|DLATCH|SR)", (tmp_path / "lowered.blif").read_text()
    )
    # Each step is followed by one with no input changed, by which a reset has taken effect.
    rows = np.random.default_rng(0).integers(2, size=(300, 7)).repeat(2, axis=0).tolist()
    stimulus = [dict(zip(["C", "D", "E", "R", "S", "L", "AD"], row, strict=True)) for row in rows]
    assert trace(ours, stimulus)[1::2] == trace(lowered, stimulus)[1::2]


def test_a_latch_is_reset_before_it_is_set(tmp_path):
    (tmp_path / "f.blif").write_text(".inputs s r\n.outputs q\n.subckt $_SR_PN_ S=s R=r Q=q\n")
    stimulus = [{"s": s, "r": r} for s, r in [(1, 1), (0, 1), (1, 0), (0, 1), (0, 1)]]
    assert [row["q"] for row in trace(read_netlist(tmp_path / "f.blif"), stimulus)] == [
        0,
        1,
        1,
        0,
        0,
    ]


def test_a_flattened_design_with_dangling_nets():
    netlist = read_netlist(FOLDER / "slice-flat.blif")
    x = cube(8)
    total = x[:, :4] @ [1, 2, 4, 8] + x[:, 4:] @ [1, 2, 4, 8]
    assert np.array_equal(netlist.evaluate(x) @ [1, 2], total >> 1 & 3)


def test_a_nested_design_with_implicit_constants():
    netlist = read_netlist(FOLDER / "tree-implicit.blif")
    x = cube(6)
    assert np.array_equal(netlist.evaluate(x) @ [1, 2, 4, 8], x @ [1, 2, 1, 2, 1, 2] + 4)


def test_a_counter_with_an_enable_and_a_reset():
    netlist = read_netlist(FOLDER / "counter-cmos.blif")
    controls = [(1, 0), (0, 1), (0, 0), (0, 1), (0, 1), (1, 1), (0, 0)]
    shown = trace(netlist, [{"clk": 0, "rst": rst, "en": en} for rst, en in controls])
    assert [sum(row[f"n[{i}]"] << i for i in range(3)) for row in shown] == [0, 5, 6, 6, 7, 0, 5]
