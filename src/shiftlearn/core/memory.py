"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# For each version of cgroups: its folder, and its names for the limit, the use and idle cache.
_V2 = ("", "memory.max", "memory.current", "inactive_file")
_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def free_memory(root: Path = Path("/")) -> int:
    """Bytes. psutil sees only the host, so the limits of containers and batch jobs are read too."""
    return min([psutil.virtual_memory().available, *_room_in_cgroups(root)])


def _room_in_cgroups(root: Path) -> Iterator[int]:
    memberships = []
    with suppress(OSError):
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, place in (line.split(":", 2) for line in memberships):
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, used, idle = _V1 if controllers else _V2
        own = Path(place.lstrip("/"))
        for group in (root / "sys/fs/cgroup" / mount / path for path in (own, *own.parents)):
            # A group may be out of sight, or have the limit "max".
            with suppress(OSError, ValueError):
                room = int((group / limit).read_text()) - int((group / used).read_text())
                yield max(0, room + _statistic(group, idle))


def _statistic(group: Path, name: str) -> int:
    with suppress(OSError):
        for line in (group / "memory.stat").read_text().splitlines():
            if line.startswith(f"{name} "):
                return int(line.split()[1])
    return 0
