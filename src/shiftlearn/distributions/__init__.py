"""Distributions over bits, and the named shifts that are built from them."""
