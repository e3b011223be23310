"""Runs, the result store, sweeps, the paper's figures and the search for shifts."""
