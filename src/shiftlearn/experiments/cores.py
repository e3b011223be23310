"""What parallel jobs share: how many to run, and how they report progress."""

from collections.abc import Callable

from shiftlearn.limits import require_range

# Called with the work done, the work in all, and a few words on the present state.
Report = Callable[[float, float, str], None]


def job_count(jobs: int | None) -> int:
    if jobs is None:
        import joblib  # it knows of affinity masks and containers' quotas

        return int(joblib.cpu_count())
    require_range("jobs", jobs, 1)
    return jobs
