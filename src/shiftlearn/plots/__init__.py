"""Plots and pages, drawn from plain results."""
