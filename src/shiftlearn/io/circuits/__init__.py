"""Readers of circuit files. All give a `Netlist`."""
