"""Access models: what a learner may ask of a target, with the noise and the bill."""
