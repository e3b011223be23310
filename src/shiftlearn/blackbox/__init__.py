"""Design files, the command runner, and fitting a table."""
