"""Everything that is read from or written to a file, and the resolving of specs."""
