import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.training.loop import Trainer
from shiftlearn.training.runs import TrainRun

TARGET = "parity:d=12,k=4"
STAGES = {
    "shift": "biased:p=0.1",
    "then": ["biased:p=0.3", "uniform"],
    "switch": ["train_error<0.05", "loss<0.3"],
    "net": 64,
    "steps": 6000,
    "no_stop": True,
}


def test_each_stage_gives_the_rows_of_its_steps():
    run = TrainRun(shift="biased:p=0", then=["biased:p=1", "biased:p=0"] * 2, switch=[1, 3, 4, 6])
    x, _ = Trainer(run, sl.target(TARGET)).feed(0, 7 * 64)
    assert x.reshape(7, -1).mean(axis=1).tolist() == [0, 1, 1, 0, 1, 1, 0]


def test_a_repeated_then_is_kept(cli):
    flags = "--shift slices --then uniform --switch 1e1 --then low-weight --switch 20 --steps 3e1"
    run = cli("train", TARGET, "--net", 8, "--json", *flags.split()).json["runs"][0]
    assert run["then"] == ["uniform", "low-weight"]
    assert (run["switched_at"], run["steps"], run["stage"]) == ([10, 20], 30, 2)


def test_a_trigger_fires_at_the_end_of_the_first_window_in_which_it_holds():
    run = sl.train(TARGET, eval_every=100, **STAGES).runs[0]
    first, second = (step // 100 for step in run.switched_at)
    errors, losses = run.curve["train_error"], run.curve["loss"]
    assert errors[first] < 0.05 <= min(errors[1:first])
    assert losses[second] < 0.3 <= min(losses[first + 1 : second])
    assert run.curve["stage"] == [0] * (first + 1) + [1] * (second - first) + [2] * (60 - second)


def test_triggers_depend_on_neither_evaluations_nor_checkpoints():
    whole = sl.train(TARGET, ramp=50, **STAGES).runs[0]
    run, target = TrainRun(ramp=50, eval_every=777, **STAGES), sl.target(TARGET)
    trainer = Trainer(run, target)
    while not trainer.tracker.finished:
        trainer.advance()
        trainer = Trainer(run, target, trainer.checkpoint())
    assert len(whole.switched_at) == 2
    assert trainer.result().switched_at == whole.switched_at
    assert np.array_equal(trainer.result().network.weights[0], whole.network.weights[0])


@pytest.mark.parametrize(
    ("switch", "message"),
    [
        (5, "as many"),
        ([5, 5], "later step"),
        ([5, "soon"], "or a trigger"),
        ([5, "train_eror<0.1"], "Did you mean train_error"),
    ],
)
def test_a_bad_curriculum_is_refused(switch, message):
    with pytest.raises(sl.InputError, match=message):
        sl.train(TARGET, then=["slices", "uniform"], switch=switch)
