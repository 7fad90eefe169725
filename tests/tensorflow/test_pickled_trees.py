"""Dictionaries and lists of arrays that NumPy pickled."""

import os
from collections import OrderedDict

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.tensorflow.samples import errors, verdicts

W = np.arange(6, dtype="f4").reshape(2, 3)
TREE = {"conv1": {"weights": W, "biases": W[0]}, "fc": [W.T, W[1]], "more": OrderedDict({3: W}), "epoch": 7}
ARRAYS = {"conv1/weights": W, "conv1/biases": W[0], "fc/0": W.T, "fc/1": W[1], "more/3": W}


@pytest.fixture(params=["npy", "npz"])
def saved(request, tmp_path):
    """The path, and what the names of its arrays start with."""
    if request.param == "npy":
        np.save(tmp_path / "net.npy", TREE)
        return tmp_path / "net.npy", ""
    np.savez(tmp_path / "net.npz", params=TREE)
    return tmp_path / "net.npz", "params/"


def test_arrays_are_named_by_their_keys(saved):
    path, start = saved
    ckpt = ci.load(path)
    assert list(ckpt.tensors) == [start + name for name in ARRAYS]
    assert all(np.array_equal(ckpt.array(start + name), array) for name, array in ARRAYS.items())
    assert dict(ckpt.metadata) == {f"{start}epoch": 7}
    assert verdicts(ckpt) == {"numpy": "fails"} and errors(ckpt) == {}


def test_an_unedited_export_is_the_same_pickle(saved, tmp_path):
    report = ci.load(saved[0]).export(tmp_path / "out")
    loaded = np.load(report.files[0], allow_pickle=True)
    assert report.losses == [] and (loaded["params"] if saved[1] else loaded).item()["epoch"] == 7


def test_an_edited_export_is_plain_and_says_what_went(saved, tmp_path):
    report = ci.load(saved[0]).apply("drop", match="fc").export(tmp_path / "out")
    with np.load(report.files[0]) as arrays:
        assert np.array_equal(arrays[saved[1] + "more/3"], W)
    assert "nesting" in str(report.losses) and "epoch" in str(report.losses)


def test_a_list_inside_itself_is_refused(tmp_path):
    endless = [W]
    endless.append(endless)
    np.save(tmp_path / "net.npy", {"a": endless})
    with pytest.raises(ci.CheckpointError, match="limit"):
        ci.load(tmp_path / "net.npy")


def test_a_member_that_asks_for_code_is_an_error_but_not_damage(tmp_path):
    np.savez(tmp_path / "net.npz", w=W, hook=np.array([os.system], object))
    assert list(errors(ci.load(tmp_path / "net.npz"))) == ["pickled-arrays"]
