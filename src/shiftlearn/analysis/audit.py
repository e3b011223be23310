"""The error bound and the verdict, from audit rows that played no part in fitting or choosing.

An audit row is labelled twice. Two labels differ with chance 2η(1 - η), which gives the noise η.
Both contradict a rule of clean error e with chance e(1 - η)² + (1 - e)η². Noise alone seldom does
that, so the bound on e is far tighter than one from single labels.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, betaln

from shiftlearn.analysis.rates import clopper_pearson
from shiftlearn.core.bits import Array, Bits
from shiftlearn.core.verdicts import Verdict

_FOUND_LEVEL = 2e-4
_CONFIRMED_LEVEL = 0.01
_CONSISTENT_LEVEL = 0.005
_LOPSIDED_LEVEL = 0.005
_LOOSEST_CONSISTENT = 0.3  # an audit that cannot bound the error by this cannot vouch for a rule
_FEW_ROWS = 8


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    error: float
    interval: tuple[float, float]
    noise: float | None
    noise_by_answer: tuple[float | None, float | None]
    precision: float | None
    recall: float | None
    rows: int
    lopsided: bool = False  # the rule marks the positives, though most of its rows are negative


def assess(
    answers: Bits, labels: Bits, noise: float | None = None, convincing: bool = False
) -> Assessment:
    """`labels` has a column for each of one or two labellings. `noise` is a declared rate.

    A `convincing` rule is far beyond chance on its own rows, and needs less from the audit.
    """
    n = len(answers)
    if not n:
        return Assessment("none", 0.5, (0.0, 1.0), noise, (None, None), None, None, 0)
    wrong = labels != answers[:, None]
    errors = int(wrong.all(axis=1).sum())
    split = labels[:, 0] != labels[:, -1]
    by_answer: tuple[float | None, float | None] = (None, None)
    if labels.shape[1] == 2:
        groups = [(int(split[answers == a].sum()), int((answers == a).sum())) for a in (0, 1)]
        low, high = (_flip_rate(k / m) if m else None for k, m in groups)
        by_answer = low, high
        estimate, interval, chance = _from_pairs(errors, groups, noise)
        noise = _flip_rate(split.mean()) if noise is None else noise
    else:
        # With no repeats and no declared rate, any share of the errors may be noise.
        chance = noise or 0.0
        least, most = (
            _between(rate, chance, 1 - chance) for rate in clopper_pearson(errors, n, 0.025)
        )
        estimate = _between(errors / n, chance, 1 - chance)
        interval = (0.0 if noise is None else least, most)
    hits = int((labels[answers == 1] == 1).sum())
    precision = hits / int(answers.sum() * labels.shape[1]) if answers.any() else None
    recall = hits / int(labels.sum()) if labels.any() else None
    agreed, said = labels[~split, 0], answers[~split]
    by_chance = min(_association(said, agreed), _association(answers, labels[:, 0]))
    if convincing:
        # A failure that strikes now and then is seldom on both labels, and often on either.
        by_chance = min(by_chance, _association(answers, labels.max(axis=1)))
    linked = by_chance < (_CONFIRMED_LEVEL if convincing else _FOUND_LEVEL)
    lopsided = bool(linked and precision is not None and precision < 0.55)
    verdict: Verdict = "none"
    if linked:
        explained = not errors or bdtrc(errors - 1, n, chance) >= _CONSISTENT_LEVEL
        clear = explained and interval[1] <= _LOOSEST_CONSISTENT
        verdict = "consistent" if clear else "approximate"
    elif min(agreed.sum(), (1 - agreed).sum()) < min(_FEW_ROWS + n / 200, len(agreed) / 8):
        verdict = "too-few-positives"
    if lopsided:
        verdict, interval = "approximate", (0.0, 1.0)
    estimate = min(max(estimate, interval[0]), interval[1])
    return Assessment(verdict, estimate, interval, noise, by_answer, precision, recall, n, lopsided)


def best_bound(pairs: int, noise: float) -> float:
    """The upper bound that an exact rule typically gets from this many audit rows."""
    split = round(2 * noise * (1 - noise) * pairs)
    return _from_pairs(round(noise**2 * pairs), [(split, pairs), (0, 0)], None)[1][1]


def _from_pairs(
    errors: int, groups: list[tuple[int, int]], declared: float | None
) -> tuple[float, tuple[float, float], float]:
    """The clean error, its interval, and the chance that noise alone spoils both labels.

    `groups` counts the pairs that differ, and all pairs, where the rule says 0 and where it says 1.
    The interval holds if the noise varies from row to row within the range that is estimated.
    """
    n = sum(m for _, m in groups)
    (k0, m0), (k1, m1) = groups
    if min(_fisher(k0, m0, k1, m1), _fisher(k1, m1, k0, m0)) > _LOPSIDED_LEVEL:
        groups = [(k0 + k1, n)]
    limits = [clopper_pearson(k, m, 0.005 / len(groups)) for k, m in groups]
    least, most = _flip_rate(min(min(limits))), _flip_rate(max(map(max, limits)))
    rates = [(_flip_rate((k + 0.5) / (m + 1)), m / n) for k, m in groups]
    if declared is not None:
        least, most, rates = declared, declared, [(declared, 1.0)]
    chance = sum(share * rate**2 for rate, share in rates)
    noise = sum(share * rate for rate, share in rates)
    low, high = clopper_pearson(errors, n, 0.01)[0], clopper_pearson(errors, n, 0.03)[1]
    interval = (
        _between(low, most**2, (1 - least) ** 2, 0.0),
        _between(max(high, least**2 + 1 / n), least**2, (1 - most) ** 2),
    )
    return _between(errors / n, chance, (1 - noise) ** 2, 0.5), interval, chance


def _between(rate: float, if_right: float, if_wrong: float, unknown: float = 1.0) -> float:
    """The share of wrong answers that would give `rate`."""
    if if_wrong <= if_right:
        return unknown
    return float(np.clip((rate - if_right) / (if_wrong - if_right), 0, 1))


def _flip_rate(differing: float) -> float:
    return (1 - math.sqrt(max(0.0, 1 - 2 * differing))) / 2


def _association(answers: Bits, labels: Bits) -> float:
    ones = answers == 1
    return _fisher(
        int(labels[ones].sum()), int(ones.sum()), int(labels[~ones].sum()), int((~ones).sum())
    )


def _fisher(k: int, m: int, other_k: int, other_m: int) -> float:
    """Fisher's exact test that the rate k/m exceeds the other. scipy.stats is slow to import."""
    ones = k + other_k

    def log_ways(n: int, chosen: Array | int) -> Array:
        return np.asarray(-betaln(1 + chosen, 1 + n - chosen) - math.log(n + 1))

    tail = np.arange(k, min(m, ones) + 1)
    logs = log_ways(m, tail) + log_ways(other_m, ones - tail) - log_ways(m + other_m, ones)
    return float(np.exp(logs).sum())
