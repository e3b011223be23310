"""The search for a training distribution: propose, screen by proxies, race, and confirm."""
