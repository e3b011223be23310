"""Confidence limits on a rate."""


def clopper_pearson(count: int, n: int, tail: float) -> tuple[float, float]:
    """The limits after `count` events in n trials, each of which fails with chance `tail`."""
    from scipy.special import betaincinv

    low = betaincinv(count, n - count + 1, tail) if count else 0.0
    high = betaincinv(count + 1, n - count, 1 - tail) if count < n else 1.0
    return float(low), float(high)
