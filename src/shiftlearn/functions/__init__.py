"""Boolean functions: everything that maps a batch of bits to labels."""
