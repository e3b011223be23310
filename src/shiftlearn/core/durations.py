"""Lengths of time, in words."""

_COUNTABLE_YEARS = 1e4  # past this, digits say less than an exponent does
_YEAR = 365.25 * 24 * 3600


def duration(seconds: float) -> str:
    """Such as '40 seconds' or '3 hours'."""
    import humanize

    if seconds > _COUNTABLE_YEARS * _YEAR:
        return f"{seconds / _YEAR:.1e} years"
    return humanize.naturaldelta(max(seconds, 1))
