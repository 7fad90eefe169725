"""States that we create or edit, as real MXNet takes them."""

import json
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import FIXTURES, run_in

pytestmark = pytest.mark.judge

OPTIMIZERS = [
    *({"optimizer": name} for name in ("sgd", "nag", "adam", "adagrad", "rmsprop", "adadelta", "ftrl")),
    *({"optimizer": name, "momentum": 0.9} for name in ("sgd", "nag")),
    *({"optimizer": "adam", "lazy_update": lazy} for lazy in (False, True)),
    {"optimizer": "rmsprop", "centered": True},
]


def real(env, *arguments):
    printed = run_in(env, Path(__file__).with_name("real_states.py"), *arguments).splitlines()
    return json.loads(printed[-1]) if printed else None


@pytest.mark.parametrize(("env", "version"), [("mx14", "1.4"), ("mx16", "1.6"), ("mx19", "1.9"), ("mx20", "2.0")])
def test_create_state_is_what_the_optimizer_creates(env, version, tmp_path):
    real(env, "weights", tmp_path)
    ckpt = ci.load(tmp_path / "w.params")
    cases = [settings | {"multi_precision": on} for settings in OPTIMIZERS for on in (False, True)]
    for number, settings in enumerate(cases):
        ckpt.apply("create-state", api="trainer", version=version, **settings).export(tmp_path / str(number))
    assert real(env, "compare", tmp_path, json.dumps(cases)) == len(cases)


def test_a_trainer_resumes_the_same_after_edits(tmp_path):
    source = FIXTURES / "mxnet/states-trainer-adam"
    ckpt = ci.load(source)
    edits = {
        "fresh": ckpt.apply("create-state", optimizer="adam"),
        "renamed": ckpt.apply("rename", pattern="batchnorm0", to="z"),  # past batchnorm1, whose shapes are the same
        "np": ckpt.apply("np-shape", on=True),
    }
    for name, edited in edits.items():
        edited.export(tmp_path / name)
    original, fresh, *results = real("mx19", "trainers", source, *(tmp_path / name for name in edits))
    ckpt.apply("retarget-version", version="1.4").export(tmp_path / "old")
    assert not np.allclose(fresh, original, atol=1e-4)
    for result in [*results, *real("mx14", "trainers", tmp_path / "old")]:
        np.testing.assert_allclose(result, original, atol=1e-4)


def test_a_module_resumes_the_same_after_edits(tmp_path):
    real("mx19", "sparse_model", tmp_path)
    ckpt = ci.load(tmp_path / "model")
    assert "row_sparse" in set(ckpt.states()["stype"])
    edits = {"dense": ckpt.apply("densify"), "renamed": ckpt.apply("rename", pattern="table", to="a")}
    for name, edited in edits.items():
        edited.export(tmp_path / name)
    fresh, original, *results = real("mx19", "modules", tmp_path, *(tmp_path / name for name in edits))
    assert not np.allclose(fresh, original, atol=1e-5)
    for result in results:
        np.testing.assert_allclose(result, original, atol=1e-5)


def test_real_errors_are_known():
    texts = real("mx19", "errors", FIXTURES / "mxnet/states-trainer-np")
    assert [ci.explain(text)[0].code for text in texts] == ["known-error"] * 3, texts
