"""Formulas of least description length: their gates, their score and the moves that change them."""
