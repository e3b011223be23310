import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from shiftlearn.studies import processes
from shiftlearn.studies.forecast import Forecast
from shiftlearn.studies.study import read_study


def test_each_gpu_gets_one_process(monkeypatch):
    def where(card):
        time.sleep(0.2)
        return card, os.getpid()

    cards = {"cuda": ["cuda:0", "cuda:1"], "cuda:0": ["cuda:0"]}
    monkeypatch.setattr(processes, "cards_of", cards.get)
    monkeypatch.setattr(processes, "device_of", str)
    pool, tasks = processes.Processes(), [SimpleNamespace(run=device) for device in 3 * [*cards]]
    with ThreadPoolExecutor(6) as threads:
        places = list(threads.map(lambda task: pool.run(task, where), tasks))
    pool.close()
    assert sorted(card for card, _ in set(places)) == ["cuda:0", "cuda:1"]
    assert {card for card, _ in places[1::2]} == {"cuda:0"}


def test_a_forecast_weighs_runs_by_the_time_that_their_seeds_took():
    grid = {"target": "parity:d=6,k=2", "shift": ["uniform", "default"], "seeds": 3}
    jobs = read_study({"grid": grid}).jobs
    forecast = Forecast(jobs)
    assert forecast.fraction_done() == 0
    forecast.advanced(jobs[0], 10, fraction=0.1, resumed=False)
    assert forecast.fraction_done() == pytest.approx(10 / 600)
    forecast.ended(jobs[3], 2, typical=True)
    assert forecast.fraction_done() == pytest.approx(12 / 306)
    for job in [*jobs[:3], *jobs[4:]]:
        forecast.ended(job, 1)
    assert forecast.fraction_done() == 1
