"""Guards against writing a result over the file that it came from, or over labels."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from shiftlearn.core.errors import InputError


def refuse_overwriting(out: Path | None, sources: Iterable[Path | None]) -> None:
    for source in sources:
        # A path that cannot be looked at is reported by whatever reads or writes it.
        with suppress(OSError):
            if out and source and out.samefile(source):
                raise InputError(f"-o would overwrite the input {source}. Choose another path.")


def refuse_overwriting_target(out: Path | None, target: str) -> None:
    from shiftlearn.io.targets import file_spec

    if spec := file_spec(target):
        refuse_overwriting(out, [Path(spec.name)])


def refuse_overwriting_labels(out: Path) -> None:
    from shiftlearn.io.tables.sheet import Sheet

    try:
        labelled = out.is_file() and any(column.is_label for column in Sheet(out).columns)
    except (InputError, OSError):
        return
    if labelled:
        raise InputError(f"-o would overwrite the labels in {out}. Choose another path.")
