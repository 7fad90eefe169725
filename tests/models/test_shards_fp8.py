"""FP8 weights with their scales: the findings, and `dequantize`."""

import json

import ml_dtypes
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.fp8 import dequantised
from tests.models import folders

WEIGHT = "model.layers.0.mlp.up_proj.weight"  # 16 x 8
SCALE = f"{WEIGHT}_scale_inv"
STORED = np.linspace(-448, 448, 128).reshape(16, 8).astype(ml_dtypes.float8_e4m3fn)


def grid(*shape):
    return (np.arange(np.prod(shape, dtype=int), dtype="f4").reshape(shape) + 1) / np.float32(100)


def spread(scales, rows, columns):
    return np.kron(scales, np.ones((rows, columns), "f4"))[:16, :8]


def fp8(block):
    return {"quant_method": "fp8", "weight_block_size": block}


def quantised(folder, tensors, settings, **config):
    config |= {"quantization_config": settings} if settings else {}
    arrays = folders.llama_arrays() | {WEIGHT: STORED} | {name: np.asarray(each) for name, each in tensors.items()}
    return ci.load(folders.llama(folder, arrays, shards=2, **config))


def faults(ckpt):
    return [f for f in ckpt.diagnose("transformers-5") if f.severity == "error" and f.code.startswith("fp8")]


@pytest.mark.parametrize(
    ("block", "scales", "factors"),
    [
        ([4, 4], grid(4, 2), spread(grid(4, 2), 4, 4)),
        ([12, 5], grid(2, 2), spread(grid(2, 2), 12, 5)),
        ([128, 128], grid(1, 1), grid(1, 1)),
        (None, grid(), grid()),
        (None, grid(16), grid(16, 1)),
        (None, grid(16, 1), grid(16, 1)),
        (None, grid(1, 8), grid(1, 8)),
        ([16, 4], np.array([[120, 128]], "u1"), spread(np.array([[2**-7, 2]], "f4"), 16, 4)),
    ],
)
def test_weights_are_multiplied_by_their_scales(block, scales, factors, tmp_path):
    extra = {SCALE: scales, WEIGHT.replace("weight", "activation_scale"): grid()}
    ckpt = quantised(tmp_path / "in", extra, fp8(block), torch_dtype="bfloat16")
    assert not faults(ckpt) and "quantised" in [finding.code for finding in ckpt.diagnose()]
    with pytest.raises(ci.CheckpointError, match="all FP8 weights together"):
        ckpt.apply("dequantize", match="weight")
    ckpt.apply("dequantize", dtype="float32").export(tmp_path / "out")
    plain = ci.load(tmp_path / "out")
    assert plain.tensors.keys() == folders.llama_arrays().keys()
    assert np.array_equal(plain.array(WEIGHT), STORED.astype("f4") * factors)
    assert json.loads((tmp_path / "out/config.json").read_text()) == folders.LLAMA | {"torch_dtype": "float32"}


def test_any_run_of_stacked_experts_can_be_read_alone():
    stored, scales = np.stack([STORED, STORED[::-1]]), grid(2, 2, 2)
    tensors = ci.load({"w": stored, "s": scales}).tensors
    values = dequantised(tensors["w"], tensors["s"], (12, 5), "float32")
    wanted = (stored.astype("f4") * np.stack([spread(each, 12, 5) for each in scales])).tobytes()
    assert b"".join(values.read(at, min(37, values.size - at)) for at in range(0, values.size, 37)) == wanted


@pytest.mark.parametrize(
    ("tensors", "words"), [({}, "have no scales"), ({SCALE: grid(2, 4)}, r"\[2, 4\]"), ({SCALE: grid(1, 1)}, "4 x 4")]
)
def test_scales_that_are_absent_or_do_not_fit_are_an_error_and_are_not_guessed(tensors, words, tmp_path):
    ckpt = quantised(tmp_path, tensors, fp8([4, 4]))
    [fault] = faults(ckpt)
    assert WEIGHT in fault.message and not fault.fixes
    with pytest.raises(ci.CheckpointError, match=words):
        ckpt.apply("dequantize")


def test_without_a_config_the_scales_are_ignored_and_their_shapes_tell_the_blocks(tmp_path):
    ckpt = quantised(tmp_path, {SCALE: grid(2, 2)}, None, dtype="float32")
    [fault] = faults(ckpt)
    assert "no quantization_config" in fault.message
    assert np.array_equal(ckpt.apply(fault.fixes[0]).array(WEIGHT), STORED.astype("f4") * spread(grid(2, 2), 8, 4))


def test_scales_that_are_named_for_vllm_fail_in_transformers_until_they_are_applied(tmp_path):
    ckpt = quantised(tmp_path, {f"{WEIGHT}_scale": grid()}, {"quant_method": "fp8"})
    [fault] = faults(ckpt)
    assert ckpt.apply(fault.fixes[0]).array(WEIGHT).dtype == ml_dtypes.bfloat16


@pytest.mark.parametrize(
    ("settings", "tensors", "scheme"),
    [
        ({"quant_method": "gptq"}, {}, "GPTQ"),
        ({"load_in_4bit": True}, {}, "bitsandbytes"),
        ({"quant_method": "compressed-tensors"}, {f"{WEIGHT}_scale": grid()}, "compressed-tensors"),
        (fp8([4, 4]), {WEIGHT: np.ones((16, 4), "i1"), SCALE: grid(4, 2)}, "packed FP4"),
        ({"quant_method": [1]}, {}, "an unnamed scheme"),
    ],
)
def test_another_scheme_is_named_and_refused(settings, tensors, scheme, tmp_path):
    ckpt = quantised(tmp_path, tensors, settings)
    [told] = (finding for finding in ckpt.diagnose() if finding.code == "quantised")
    assert scheme in told.message and told.unchecked and not faults(ckpt)
    with pytest.raises(ci.CheckpointError, match=scheme):
        ckpt.apply("dequantize")


def test_an_overflow_is_refused(tmp_path):
    with pytest.raises(ci.CheckpointError, match="overflow float16"):
        quantised(tmp_path, {SCALE: np.float32(200)}, fp8(None)).apply("dequantize", dtype="float16")


def test_neither_a_cast_nor_a_conversion_makes_plain_weights_without_the_scales(tmp_path):
    ckpt = quantised(tmp_path / "in", {SCALE: grid(4, 2)}, fp8([4, 4]))
    with pytest.raises(ci.CheckpointError, match="apply dequantize"):
        ckpt.apply("cast", dtype="float32")
    for suffix in (".pt", ".npz", ".params"):
        report = ckpt.export(tmp_path / f"m{suffix}")
        kept = ci.load(report.files[0]).tensors.get(WEIGHT)
        assert kept.dtype == "float8_e4m3fn" if kept else WEIGHT in str(report.losses)
