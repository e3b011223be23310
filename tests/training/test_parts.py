"""Models, optimisers and schedules by name, and warm starts."""

import math
import subprocess
import sys

import numpy as np
import pytest

import shiftlearn as sl
from shiftlearn.core import registry
from shiftlearn.core.bits import cube
from shiftlearn.functions.activations import ACTIVATIONS
from shiftlearn.nets.schedules import constant, cosine
from shiftlearn.training.cohorts import advancing
from shiftlearn.training.loop import Trainer
from shiftlearn.training.runs import TrainRun

TARGET = "fk:d=10,k=3"
SHORT = {"steps": 100, "no_stop": True, "noise": 0.05}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def tensors(shift="default", **options):
    return sl.train(TARGET, shift, **SHORT | options).runs[0].network.tensors()


def assert_close(first, second, tolerance):
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=tolerance, rtol=0)


@pytest.mark.parametrize("engine", ["fused", "numpy"])
@pytest.mark.parametrize("net", ["64", "32,32"])
@pytest.mark.parametrize(("name", "decay"), [("Adam", 0), ("Adam", 0.1), ("AdamW", None)])
def test_adam_agrees_with_pytorch_over_100_steps(torch, engine, net, name, decay):
    more = {} if decay is None else {"weight_decay": decay}
    ours = tensors(net=net, engine=engine, optimizer=name.lower(), lr=0.003, **more)
    theirs = tensors(net=net, optimizer=lambda p: getattr(torch.optim, name)(p, lr=0.003, **more))
    assert_close(ours, theirs, 2e-5)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_and_a_schedule_agree_with_pytorch(torch, activation):
    options = {"model": f"mlp:activation={activation},scale=2", "schedule": "cosine:warmup=20"}
    assert_close(tensors(net="9,7", **options), tensors(net="9,7", engine="torch", **options), 1e-5)


def test_scale_multiplies_the_initial_weights():
    usual, small = (tensors(net=8, steps=0, model=f"mlp:scale={s}") for s in (1, 0.25))
    assert all((usual[name] / 4 == small[name]).all() for name in usual)


def test_schedules_have_their_textbook_values():
    assert [constant(step, 9, warmup=4) for step in range(5)] == [0.25, 0.5, 0.75, 1, 1]
    factors = [cosine(step, 6, warmup=2, floor=0.2) for step in (0, 2, 3, 4, 6)]
    assert factors == pytest.approx([0.5, 1, 0.6 + 0.4 * math.sqrt(0.5), 0.6, 0.2])


def test_adam_a_schedule_and_tanh_need_no_pytorch():
    code = (
        "import sys; sys.modules['torch'] = None; import shiftlearn as sl\n"
        "for model in ('mlp', 'mlp:activation=tanh'):\n"
        "    options = dict(net=32, model=model, optimizer='adamw', schedule='cosine:warmup=9')\n"
        "    assert sl.train('parity:d=6,k=2', 'uniform', **options).runs[0].converged"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def with_dropout(d):
    from torch import nn

    return nn.Sequential(nn.Linear(d, 8), nn.BatchNorm1d(8), nn.Dropout(0.3), nn.Linear(8, 1))


def lbfgs(parameters):
    import torch

    return torch.optim.LBFGS(parameters, lr=0.1, max_iter=3, history_size=4)


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "adam", "schedule": "cosine:warmup=5"},
        {"optimizer": "adamw", "net": "9,9"},
        {"precision": "bfloat16", "net": "9,9"},
        {"optimizer": "adamw", "model": "mlp:activation=silu"},
        {"optimizer": "adamw", "model": "transformer:layers=1,width=4", "schedule": "cosine"},
        {"module": with_dropout, "momentum": 0.9},
        {"optimizer": lbfgs},
    ],
)
def test_every_model_and_optimiser_resumes_exactly(torch, options):
    run, target = TrainRun(**{"net": 9, "steps": 21, "eval_every": 7} | options), sl.target(TARGET)
    whole, resumed = Trainer(run, target), Trainer(run, target)
    list(advancing([whole]))
    while not resumed.tracker.finished:
        resumed.advance()
        resumed = Trainer(run, target, resumed.checkpoint())
    assert resumed.result().steps == 21
    assert_close(resumed.result().network.tensors(), whole.result().network.tensors(), 0)
    assert resumed.result().curve == whole.result().curve


def test_the_torch_engine_resumes_from_the_first_format_of_checkpoint(torch):
    """The other engines still write that format."""
    options, target = {"net": 9, "steps": 20, "eval_every": 10, "momentum": 0.9}, sl.target(TARGET)
    whole = Trainer(TrainRun(engine="numpy", **options), target)
    whole.advance()
    resumed = Trainer(TrainRun(engine="torch", **options), target, whole.checkpoint())
    for trainer in (whole, resumed):
        trainer.advance()
    assert_close(resumed.result().network.tensors(), whole.result().network.tensors(), 1e-6)


def test_an_optimiser_that_needs_a_closure_learns(torch):
    options = {"net": 16, "batch": 256, "steps": 200, "eval_every": 20, "optimizer": lbfgs}
    assert sl.train("parity:d=4,k=2", "uniform", **options).runs[0].converged


def test_a_users_model_optimiser_and_schedule_train_by_name(torch):
    @sl.register("model")
    def affine(d, *, bias=True):
        return torch.nn.Linear(d, 1, bias=bias)

    @sl.register("optimizer")
    def halved(parameters, lr):
        return torch.optim.SGD(parameters, lr / 2)

    @sl.register("schedule")
    def only_first(step, steps, *, count=3):
        return step < count

    try:
        options = {"model": "affine:bias=0", "optimizer": "halved", "lr": 0.02, "no_stop": True}
        run = sl.train(TARGET, "uniform", schedule="only-first", steps=30, **options).runs[0]
        expected = tensors("uniform", model="affine:bias=0", steps=3, noise=0)
    finally:
        registry.forget(lambda part: part.name in ("affine", "halved", "only-first"))
    assert_close(run.network.tensors(), expected, 0)
    assert [run.to_dict()[key] for key in ("model", "lr")] == ["affine:bias=0", 0.01]


@pytest.mark.parametrize("model", ["mlp", "mlp:activation=tanh", "transformer:layers=1,width=8"])
def test_a_warm_start_begins_where_the_saved_run_ended(torch, model, tmp_path):
    first = sl.train(TARGET, "uniform", model=model, steps=5).runs[0]
    sl.save(first.network, path := tmp_path / "weights.safetensors")
    for init in (path, first.network):
        again = sl.train(TARGET, "uniform", model=model, steps=0, seed=1, init=init).runs[0]
        assert_close(again.network.tensors(), first.network.tensors(), 0)
    if model.startswith("mlp"):
        assert (sl.target(path).scores(cube(10)) == first.network.scores(cube(10))).all()
    with pytest.raises(sl.InputError, match=r"do not fit: for 0\.weight"):
        sl.train(TARGET, "uniform", net=5, init=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "adma"}, "Did you mean adam"),
        ({"optimizer": "adam:beta1=1"}, "beta1 must be"),
        ({"model": "mlp:activation=tan"}, "Did you mean tanh"),
        ({"model": "mlp:scale=0"}, "scale must be"),
        ({"model": "mlp:activation=tanh", "engine": "fused"}, "needs the numpy engine"),
        ({"model": "transformer", "engine": "numpy"}, "needs the torch engine"),
        ({"schedule": "cosine:warmup=-1"}, "warmup must be"),
        ({"init": "absent.safetensors"}, "absent.safetensors"),
        ({"precision": "bfloat16"}, "two or more hidden layers"),
        ({"steps": 1.5}, "steps must be a whole number"),
    ],
)
def test_a_mistake_names_its_cause(options, message):
    with pytest.raises(sl.InputError, match=message):
        sl.train(TARGET, "uniform", **options)
