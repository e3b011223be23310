"""Choosing the rows to label."""
