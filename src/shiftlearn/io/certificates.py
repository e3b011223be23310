"""Certificates of sign rank and of threshold degree, as versioned JSON."""

from typing import Any

from shiftlearn.core.atomic import PathLike
from shiftlearn.io.files import read_document, write_document

VERSION = 1


def save_certificate(certificate: dict[str, Any], path: PathLike) -> None:
    write_document(path, "certificate", VERSION, certificate)


def load_certificate(path: PathLike) -> dict[str, Any]:
    """The file's content, which proves nothing until it has been verified."""
    return read_document(path, "certificate", VERSION)
