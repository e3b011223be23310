"""Learners from examples of a shifted distribution."""
