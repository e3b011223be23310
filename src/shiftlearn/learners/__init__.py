"""Learning algorithms, one a module. They see a target only through an oracle."""
