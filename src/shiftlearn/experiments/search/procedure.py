"""The whole search, for one target or for a family."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shiftlearn.bits import Rng, seeded
from shiftlearn.distributions.base import Distribution
from shiftlearn.distributions.shifts import DEFAULT_SHIFT
from shiftlearn.errors import InputError
from shiftlearn.experiments.cores import Report
from shiftlearn.experiments.feeds import draw_shift
from shiftlearn.experiments.runs import TrainRun
from shiftlearn.experiments.search.candidates import Candidate, Scope, propose
from shiftlearn.experiments.search.proxies import Profile
from shiftlearn.experiments.search.race import Entrant, advance_to, race
from shiftlearn.experiments.training import Trainer, memory_needed
from shiftlearn.formats.targets import Target
from shiftlearn.limits import require_memory

CONFIRMATIONS = 3
_PROPOSALS_RACED = 10
_SHARE_FOR_ONE_CONFIRMATION = 0.1


@dataclass(frozen=True)
class SearchResult:
    """The shift that won, how it did on fresh seeds, and what finding it cost."""

    shift: Distribution
    name: str
    explanation: tuple[str, ...]
    confirmation: list[dict[str, Any]] = field(repr=False)
    candidates: list[dict[str, Any]] = field(repr=False)
    cost: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {key: value for key, value in vars(self).items() if key != "shift"}


def run_search(
    targets: list[Target],
    fresh: list[Target],
    *,
    noise: float,
    budget: int,
    seed: int,
    threads: int,
    report: Report | None,
) -> SearchResult:
    """Race on `targets`, and confirm with a run on each of `fresh`, in `budget` steps in all."""
    began, rng, first = time.perf_counter(), seeded(seed, "search"), targets[0].function
    limit = int(budget * _SHARE_FOR_ONE_CONFIRMATION)
    everyone: list[Trainer] = []

    def enter(target: Target, shift: Distribution, steps: int, *purpose: str | int) -> Trainer:
        run = TrainRun(
            target=target.label,
            shift=shift,
            noise=noise,
            seed=int(seeded(seed, *purpose).integers(2**31)),
            steps=steps,
            eval_every=min(1000, max(1, budget // 1000)),
        )
        require_memory(memory_needed(run, first.d), "the search")
        everyone.append(Trainer(run, target.function))
        return everyone[-1]

    def spent() -> int:
        return sum(trainer.tracker.history.step for trainer in everyone)

    def tick() -> None:
        if report:
            report(spent(), budget, f"{spent():,} of at most {budget:,} steps")

    profiles = [Profile(target.function, rng) for target in targets]
    if not all(len(profile.relevant) for profile in profiles):
        raise InputError(
            "no input was seen to affect the target, so there is nothing to search for"
        )
    baselines = [
        Candidate(spec, spec, draw_shift(spec, first, seed), (f"No proposal beat {spec}.",))
        for spec in ("uniform", DEFAULT_SHIFT)
    ]
    proposals = list(propose(first.d, _scopes(profiles), rng))
    entrants = [
        Entrant(c, [enter(target, c.distribution, budget, "race") for target in targets], profiles)
        for c in baselines + _shortlist(proposals, profiles, rng)
    ]
    winner = race(entrants, budget - len(fresh) * limit, threads, tick).candidate
    racing = spent()
    checks = [enter(t, winner.distribution, limit, "confirm", i) for i, t in enumerate(fresh)]
    checks[0].tracker.held_out.warn_if_nearly_constant()
    advance_to(limit, checks, threads, tick)
    return SearchResult(
        shift=winner.distribution,
        name=winner.name,
        explanation=winner.explanation,
        confirmation=[check.result().to_dict() | {"shift": winner.name} for check in checks],
        candidates=[
            {
                "name": entrant.candidate.name,
                "steps": entrant.steps,
                "clean_error": entrant.error,
                "converged": entrant.converged,
            }
            for entrant in sorted(entrants, key=Entrant.standing)
        ],
        cost={
            "screened": len(proposals),
            "steps": spent(),
            "racing_steps": racing,
            "labels": spent() * checks[0].tracker.run.batch,
            "seconds": time.perf_counter() - began,
        },
    )


def _scopes(profiles: list[Profile]) -> list[Scope]:
    """A shift for a family cannot know which inputs matter."""
    profile = profiles[0]
    if len(profiles) > 1:
        return [Scope(np.arange(profile.function.d), "all inputs")]
    relevant, influences = profile.relevant, profile.influences
    scopes = [Scope(relevant, f"the {len(relevant)} relevant inputs")]
    # Inputs that act through an XOR need the bias; those that only steer may learn better without.
    strong = relevant[influences > 0.6 * influences.max()]
    if 1 < len(strong) < len(relevant):
        scopes.append(Scope(strong, f"the {len(strong)} most influential inputs"))
    return scopes


def _shortlist(proposals: list[Candidate], profiles: list[Profile], rng: Rng) -> list[Candidate]:
    """The best of each kind by the proxies, then the second best, and so on."""
    promise = [sum(p.promise(c.distribution, rng) for p in profiles) for c in proposals]
    kinds: dict[str, dict[str, Candidate]] = {}
    for position in np.argsort(promise)[::-1]:
        candidate = proposals[position]
        kinds.setdefault(candidate.kind, {}).setdefault(candidate.name, candidate)
    places = [(place, c) for kind in kinds.values() for place, c in enumerate(kind.values())]
    return [c for _, c in sorted(places, key=lambda pair: pair[0])[:_PROPOSALS_RACED]]
