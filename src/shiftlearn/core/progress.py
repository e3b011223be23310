"""How long work tells its caller where it stands."""

from collections.abc import Callable

# Called with the work done, the work in all, and a few words on the present state.
Report = Callable[[float, float, str], None]

# Each is called whenever a kernel starts to compile.
on_compiling: list[Callable[[], None]] = []
