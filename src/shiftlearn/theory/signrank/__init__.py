"""Sign rank and threshold degree, with certificates."""
