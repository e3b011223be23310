"""Choosing each run after seeing the answers so far."""
