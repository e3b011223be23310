"""Writing a netlist as Python, BLIF, AIGER or Verilog."""
