"""The flag --plugin, which every verb that takes a spec has."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

WITHOUT_SPECS = ("design", "reproduce", "report", "separation")

_FLAG = Annotated[
    list[Path] | None,
    Option("--plugin", metavar="FILE", help="A Python file that registers parts; repeatable."),
]


def with_plugins(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def loading(plugin: list[Path] | None, **arguments: Any) -> Any:
        if plugin:
            from shiftlearn.core.plugins.loading import load_plugins

            load_plugins(plugin)
        return command(**arguments)

    signature = inspect.signature(command, eval_str=True)
    flag = inspect.Parameter(
        "plugin", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_FLAG
    )
    parameters = [*signature.parameters.values(), flag]
    vars(loading)["__signature__"] = signature.replace(parameters=parameters)
    return loading
