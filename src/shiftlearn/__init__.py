"""Learn Boolean functions that are hard to learn from random data, by choosing the data."""

__version__ = "0.1.0"
