"""Running the plug-in files that a command or a study names."""

from collections.abc import Iterable
from pathlib import Path

from shiftlearn.core import registry
from shiftlearn.core.errors import InputError, notice
from shiftlearn.core.plugins import tracebacks
from shiftlearn.core.plugins.source import PluginFile


def load_plugins(paths: Iterable[Path]) -> None:
    """Each file is read and run afresh, so that an edit counts in a process that goes on."""
    owners: dict[tuple[str, str], str] = {}
    for path in dict.fromkeys(path.resolve() for path in paths):
        run_plugin(file := PluginFile.read(path))
        origins = {(p.kind, p.name): p.origin for p in registry.user_parts() if p.origin}
        added = {key: origin.path for key, origin in origins.items() if origin.file is file}
        if not added:
            notice(f"{path} registers nothing. Mark a part as in @shiftlearn.register('shift').")
        for (kind, name), owner in added.items():
            if (first := owners.setdefault((kind, name), owner)) != owner:
                raise InputError(f"{first} and {owner} both have a {kind} '{name}'. Rename one.")


def run_plugin(file: PluginFile) -> None:
    paths = [file.path_of(module) for module in file.texts]
    for path in paths:
        tracebacks.watch(path)
    registry.forget(lambda part: part.origin is not None and part.origin.path in paths)
    try:
        file.run()
    except InputError as error:
        raise InputError(f"in the plug-in {file.path}, {error}") from error
    except (Exception, SystemExit) as error:
        raise InputError(f"running {file.path} raised {type(error).__name__}: {error}") from error
