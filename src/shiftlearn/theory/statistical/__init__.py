"""Learners from statistical queries, and the separation from dimension complexity."""
