"""The torch engine, and distributions as PyTorch data sets. These need the `torch` extra."""
