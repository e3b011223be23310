"""Numbers as outcomes: a response surface, its effects and its best row."""
