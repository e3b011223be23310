"""A plug-in file as text. What runs is the text that was read, whatever happens to the file."""

import ast
import importlib.abc
import importlib.util
import linecache
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from shiftlearn.core.errors import InputError

_PREFIX = "_shiftlearn_plugin_"  # so that a file named random.py hides no library
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# Decorators that change only what they decorate.
_CONTAINED = re.compile(r"\b(register|dataclass|cache|lru_cache|n?jit)\b")
_FINDS_NAMES = {"globals", "vars", "eval", "exec", "modules", "__subclasses__"}


@dataclass(frozen=True)
class PluginFile:
    """A file, and the files beside it that it imports at any remove."""

    path: str
    texts: dict[str, str]  # by module name

    @staticmethod
    def read(path: Path) -> "PluginFile":
        texts: dict[str, str] = {}
        pending = [(_PREFIX + path.stem, path)]
        while pending:
            name, place = pending.pop()
            if name not in texts:
                texts[name] = _read_source(place)
                beside = {n: path.with_name(f"{n}.py") for n in _imports(ast.parse(texts[name]))}
                pending += [(n, file) for n, file in beside.items() if file.is_file()]
        return PluginFile(str(path.absolute()), texts)

    def path_of(self, module: str) -> str:
        is_main = module.startswith(_PREFIX)
        return self.path if is_main else str(Path(self.path).with_name(f"{module}.py"))

    def run(self) -> None:
        for name in self.texts:
            sys.modules.pop(name, None)
        # It stays for imports inside functions, until the file is run again.
        stale = [f for f in sys.meta_path if type(f) is TextImporter and f.file.path == self.path]
        sys.meta_path[:] = [TextImporter(self), *(f for f in sys.meta_path if f not in stale)]
        # As when Python runs a script, the file may import a package beside it.
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)
        name = next(iter(self.texts))
        module = importlib.util.module_from_spec(ModuleSpec(name, TextImporter(self)))
        sys.modules[name] = module
        TextImporter(self).exec_module(module)

    def text_behind(self, module: str, line: int) -> list[str]:
        """The statements that can affect the one at `line`, then the neighbours that they import.

        A definition that they never name is left out, so that parts can be edited one at a time.
        """
        statements = list(_statements(self.texts[module]))
        kept = {s for s in statements if s.binds is None or line in s.lines}
        while True:
            words = {word for statement in kept for word in re.findall(r"\w+", statement.text)}
            named = {s for s in statements if words & ((s.binds or set()) | _FINDS_NAMES)}
            if named <= kept:
                break
            kept |= named
        texts = [statement.text for statement in statements if statement in kept]
        neighbours = self.texts.keys() - {module}
        for text in texts:  # which grows
            imported = sorted(neighbours.intersection(_imports(ast.parse(text))))
            neighbours -= set(imported)
            texts += [self.texts[name] for name in imported]
        return texts


class TextImporter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, file: PluginFile) -> None:
        self.file = file

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self.file.texts else None

    def exec_module(self, module: ModuleType) -> None:
        text = self.file.texts[module.__name__]
        module.__file__ = path = self.file.path_of(module.__name__)
        # Tracebacks then quote this text, even on a machine that lacks the file.
        linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        exec(compile(text, path, "exec"), vars(module))


@dataclass(frozen=True)
class _Statement:
    text: str  # with the comments above it
    lines: range
    binds: frozenset[str] | None  # None if it may do more than bind names


def _statements(source: str) -> Iterator[_Statement]:
    lines, start = source.split("\n"), 0
    for node in ast.parse(source).body:
        end = node.end_lineno or node.lineno
        if end > start:  # or else it follows a semicolon, and came with the one before
            text = "\n".join(lines[start:end]).strip()
            alone = len(ast.parse(text).body) == 1 if ";" in text else True
            yield _Statement(text, range(start + 1, end + 1), _binds(node) if alone else None)
        start = end
    if rest := "\n".join(lines[start:]).strip():
        yield _Statement(rest, range(0), None)


def _binds(node: ast.stmt) -> frozenset[str] | None:
    if isinstance(node, _DEFINITIONS):
        contained = all(_CONTAINED.search(ast.unparse(d)) for d in node.decorator_list)
        return frozenset([node.name]) if contained else None
    if isinstance(node, ast.Import | ast.ImportFrom):
        names = frozenset((a.asname or a.name).partition(".")[0] for a in node.names)
        return None if names & {"*", "annotations"} else names
    if isinstance(node, ast.Assign) and not any(isinstance(n, ast.Call) for n in ast.walk(node)):
        names = frozenset(t.id for t in node.targets if isinstance(t, ast.Name))
        return names if len(names) == len(node.targets) else None
    return None


def _imports(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.add(node.module)
    return names - sys.stdlib_module_names - {"shiftlearn"}


def _read_source(path: Path) -> str:
    try:
        text = importlib.util.decode_source(path.read_bytes())
        ast.parse(text, path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {type(error).__name__}: {error}") from None
    return text
