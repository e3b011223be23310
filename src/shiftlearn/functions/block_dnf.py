"""Read-once DNFs with one term on each block of inputs."""

from shiftlearn.core.bits import seeded
from shiftlearn.core.errors import InputError
from shiftlearn.core.limits import require_inputs, require_range
from shiftlearn.core.registry import register
from shiftlearn.functions.dnf import Dnf


@register("target")
def block_dnf(
    *,
    m: int,
    width: int | None = None,
    d: int | None = None,
    shortest: int | None = None,
    longest: int | None = None,
    seed: int = 0,
) -> Dnf:
    """An OR of m terms, one on each block of `width` = m² inputs; the rest of d are padding.

    A term has from `shortest` (half the width) to `longest` (the width) literals, with fair signs.
    An empty term is allowed, and makes the function true everywhere.
    """
    layout = blocks(m, width, d)
    width = len(layout[0])
    longest = width if longest is None else longest
    shortest = min((width + 1) // 2, longest) if shortest is None else shortest
    require_range("longest", longest, 0, width)
    require_range("shortest", shortest, 0, longest)
    rng = seeded(seed, "block-dnf")
    terms = []
    for block in layout:
        inputs = rng.choice(block, rng.integers(shortest, longest + 1), replace=False)
        terms.append([(i, int(rng.integers(2))) for i in inputs])
    return Dnf(m * width if d is None else d, terms)


def blocks(m: int, width: int | None = None, d: int | None = None) -> list[range]:
    """The inputs of each block, after checking that they fit among d."""
    require_range("m", m, 1)
    width = m * m if width is None else width
    require_range("width", width, 1)
    require_inputs(m * width)
    if d is not None and d < m * width:
        raise InputError(f"{m} blocks of width {width} need d of at least {m * width}, not {d}")
    return [range(start, start + width) for start in range(0, m * width, width)]
