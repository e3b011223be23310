"""The stages of a fit. `methods.py`, one level up, lists them in order."""
