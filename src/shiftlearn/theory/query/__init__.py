"""Learners from membership queries and random walks."""
