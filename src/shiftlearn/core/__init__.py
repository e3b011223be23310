"""What every layer shares: bits, seeds, datasets, specs, the registry, errors and compiling."""
