"""What the bits of a row mean to the user: switches, options and constraints."""
