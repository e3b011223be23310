"""Labelling rows."""
