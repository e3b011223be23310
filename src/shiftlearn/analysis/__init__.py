"""The support, influences and spectrum of a function."""
