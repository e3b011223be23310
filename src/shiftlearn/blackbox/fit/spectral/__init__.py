"""Which inputs and which parities the labels depend on."""
