"""Finding a rule that explains labelled rows."""
