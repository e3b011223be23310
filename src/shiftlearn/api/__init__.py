"""The Python entry points. The package root exports them."""
