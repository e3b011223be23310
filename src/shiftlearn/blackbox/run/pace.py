"""How long the rest of the runs will take, from the pace of the first."""

_SECONDS_MEASURED = 3
_ROUNDS_MEASURED = 3


class Pace:
    """The first round is left out, since it pays for starting up and for cold caches."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._done, self._start = jobs, 0, 0.0
        self._told = False

    def seconds_left(self, now: float, runs_left: int) -> float | None:
        """Call this as each run ends. It answers once, when it has measured enough."""
        self._done += 1
        if self._done == self._jobs:
            self._start = now
        measured = self._done - self._jobs
        # Jobs tend to end together, so only whole rounds give the true pace.
        if self._told or measured % self._jobs or measured < _ROUNDS_MEASURED * self._jobs:
            return None
        if now - self._start < _SECONDS_MEASURED:
            return None
        self._told = True
        return (now - self._start) * runs_left / measured
