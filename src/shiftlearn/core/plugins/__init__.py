"""Users' own parts: loading them, naming their source, and sending them to other processes."""
