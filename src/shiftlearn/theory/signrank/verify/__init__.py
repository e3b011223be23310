"""Checks of certificates in exact arithmetic. They import nothing from the searches."""
