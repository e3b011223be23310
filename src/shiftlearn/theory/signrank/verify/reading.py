"""Taking values out of a certificate, which may hold anything."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from shiftlearn.core.errors import ShiftlearnError


class CertificateRejected(ShiftlearnError):
    """The certificate does not prove what it claims about this matrix or function."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the certificate is rejected: {reason}")
        self.reason = reason

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason,)


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise CertificateRejected(otherwise)


def whole(value: Any, low: int, high: float = float("inf")) -> int:
    demand(type(value) is int and low <= value <= high, "one of its numbers is out of range")
    return int(value)


def wholes(values: Any, count: int | None = None) -> list[int]:
    demand(
        isinstance(values, list) and all(type(value) is int for value in values),
        "one of its lists does not hold whole numbers",
    )
    demand(count in (None, len(values)), "one of its lists has the wrong length")
    return list(values)


def positions(values: Any, limit: int) -> list[int]:
    listed = [whole(value, 0, limit - 1) for value in wholes(values)]
    demand(len(set(listed)) == len(listed), "it lists a row or a column twice")
    return listed


@contextmanager
def checking(certificate: Any) -> Iterator[None]:
    """Reject a certificate of the wrong shape, and after the proof, one that was edited."""
    try:
        yield
        content = {k: v for k, v in certificate.items() if k not in ("format", "version")}
        checksum = content.pop("checksum")
        actual = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise CertificateRejected(f"a part is missing or malformed ({error})") from None
    demand(checksum == actual, "it was changed after it was made, as its checksum shows")
