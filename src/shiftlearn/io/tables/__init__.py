"""Tables of bits, as people really save them."""
