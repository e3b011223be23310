"""The paper's own parts: a target and a shift."""

import shiftlearn as sl


@sl.register("target")
class Modulo(sl.BooleanFunction):
    """Whether the number of 1s among the first k bits is a multiple of m."""

    def __init__(self, d, k, m=3):
        super().__init__(d)
        self.k, self.m = k, m

    def evaluate(self, x):
        return x[:, : self.k].sum(axis=1) % self.m == 0


@sl.register("shift")
def sparse_mix(d, *, rho=0.1):
    """Uniform rows, and a share rho of rows with about two 1s."""
    return sl.Mixture([sl.Product([0.5] * d), sl.Product([2 / d] * d)], weights=[1 - rho, rho])
