"""`average`, and options that name several checkpoints."""

import json

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.cli import main
from ckpt_inspector.core.capabilities import ties_of
from tests.support import ROOT

TORCH = ROOT / "tests" / "fixtures" / "torch"


def saved(path, **arrays):
    ci.load(arrays).export(path)
    return str(path)


def floats(*values):
    return np.array(values, np.float32)


def test_floats_are_averaged_across_formats_and_integers_stay(tmp_path):
    own = saved(tmp_path / "a.pt", w=floats(1, 3e38, -0.0), n=np.array(7))
    others = [
        saved(tmp_path / "b.safetensors", w=floats(2, 3e38, -0.0), n=np.array(1)),
        saved(tmp_path / "c.npz", w=np.array([6, 3e38, -0.0])),
    ]
    mean = ci.load(own).apply("average", sources=others)
    report = mean.export(tmp_path / "out")
    result = ci.load(tmp_path / "out")
    assert result.array("w").tobytes() == floats(3, 3e38, -0.0).tobytes() and result.array("n") == 7
    assert "Kept this checkpoint's n" in " ".join(report.changes)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_the_mean_is_rounded_once(dtype):
    """It lies just beside the middle of two neighbours, where float32 would put it on the middle."""
    step = float(ml_dtypes.finfo(dtype).eps)
    other = np.array([1 + step + 2**-40, 1 + 3 * step - 2**-40, -3 - step - 2**-40, np.inf, np.nan])
    mean = ci.load({"w": np.ones(5, dtype)}).apply("average", sources=[{"w": other}]).array("w")
    np.testing.assert_array_equal(mean.astype(float), [1 + step, 1 + step, -1 - step, np.inf, np.nan])


def test_optimizer_state_stays_and_that_is_said():
    ckpt = ci.load(TORCH / "torch_zip_training_adam" / "last.ckpt")
    zeros = {name: np.zeros(t.shape, t.dtype) for name, t in ckpt.tensors.items() if t.role != "optimizer"}
    mean = ckpt.apply("average", sources=[zeros])
    for name, tensor in ckpt.tensors.items():
        is_kept = tensor.role == "optimizer" or "int" in tensor.dtype
        np.testing.assert_array_equal(mean.array(name), ckpt.array(name) / (1 if is_kept else 2))
    assert "optimizer state is not averaged" in mean.history[-1].changes[-1] and mean.metadata == ckpt.metadata


def test_ties_are_kept(tmp_path):
    ckpt = ci.load(TORCH / "torch_zip_tied_views" / "model.pt")
    tripled = {name: ckpt.array(name) * 3 for name in ckpt.tensors}
    ckpt.apply("average", sources=[tripled]).export(tmp_path / "out")
    result = ci.load(tmp_path / "out")
    assert ties_of(state_of(result).contents) == ties_of(state_of(ckpt).contents) != []
    for name, tensor in ckpt.tensors.items():
        np.testing.assert_allclose(result.array(name), ckpt.array(name) * (1 if "int" in tensor.dtype else 2), 1e-2)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ([{"v": floats(1, 2)}], r"source 1 .* lacks the floating-point tensors w, and also has v\."),
        ([{"w": floats(1, 2)}, {"w": floats(1)}], r"source 2 .* other shapes for w \(.*1.*, not .*2"),
        ([{"w": np.array([1, 2])}], "lacks the floating-point tensors w"),
        ([], "one or more checkpoints"),
        ([3], "one or more checkpoints"),
    ],
)
def test_what_does_not_match_is_refused_by_name(sources, message):
    with pytest.raises(ci.CheckpointError, match=message):
        ci.load({"w": floats(1, 2)}).apply("average", sources=sources)


def test_recipes_scripts_and_the_command_line_name_the_sources(tmp_path):
    a, b = saved(tmp_path / "a.npz", w=floats(1)), saved(tmp_path / "b.npz", w=floats(2))
    c = ci.load(saved(tmp_path / "c.npz", **{"ema.w": floats(6)})).apply("extract", prefix="ema.")
    recipe = ci.load(a).apply("average", sources=[b, c]).recipe
    file, script = recipe.save(tmp_path / "recipe.json"), {}
    exec(recipe.to_python(), script)
    assert json.loads(file.read_text())["version"] == 2
    assert script["ckpt"].array("w") == ci.load(a).apply(ci.Recipe.load(file)).array("w") == 3
    assert main(["fix", a, "--apply", f"average sources={json.dumps([b])}", "-o", str(tmp_path / "out")]) == 0
    assert ci.load(tmp_path / "out").array("w") == 1.5

    in_memory = ci.load(a).apply("average", sources=[b, {"w": floats(9)}]).recipe
    assert ci.load(a).apply(in_memory).array("w") == 4
    with pytest.raises(ci.CheckpointError, match="arrays in memory"):
        in_memory.to_json()
