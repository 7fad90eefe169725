"""The PyTorch source of each ONNX operator computes what ONNX Runtime does, or is refused."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from ckpt_inspector.torch_source.module import write_module
from ckpt_inspector.torch_source.operators import all_writers
from scripts import torch_operators
from tests.support import run_in
from tests.torch_source.operator_cases import Op, corner_cases, f32, fed, floats, graph, node_cases

FAMILIES = "activations detection elementwise indexing padding quantization reductions regions resizing shapes"
LIMITS = re.compile(
    "uint(16|32|64)|has opset|only (a )?constant|tf_crop_and_resize|not_larger|not_smaller|'mean'|'max'|by blocks|empty"
)


def expected_of(case):
    if case.expected is not None:
        return case.expected
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(case.model.SerializeToString(), options).run(None, case.inputs)


def fault(results, case):
    if isinstance(results, str):
        return results
    for got, wanted in zip(results, expected_of(case), strict=True):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"{got.dtype} {got.shape}, not {wanted.dtype} {wanted.shape}"
        tolerance = 2e-3 if got.dtype == "float16" else 1e-4 if case.expected else 2e-5  # some have four decimals
        if got.dtype.kind == "f" and np.allclose(got, wanted, tolerance, tolerance, equal_nan=True):
            continue
        if not np.array_equal(got, wanted):
            return f"{got.ravel()[:8]}, not {wanted.ravel()[:8]}"
    return None


@pytest.fixture(scope="module")
def written():
    return [(case, write_module(case.model, {}, case.name)) for case in (*corner_cases(), *node_cases())]


def run_in_pytorch(written, tmp_path):
    jobs = [
        (module.source, {t.name: t.array() for t in module.tensors}, [case.inputs[name] for name in module.inputs])
        for case, module in written
    ]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    run_in("modern", Path(__file__).with_name("run_operator_cases.py"), tmp_path / "jobs", tmp_path / "results")
    return pickle.loads((tmp_path / "results").read_bytes())


def test_only_what_the_manual_lists_is_refused(written):
    refused = [(case, obstacle.cause) for case, module in written for obstacle in module.obstacles]
    assert [(case.name, cause) for case, cause in refused if not (case.expected and LIMITS.search(cause))] == []


def test_every_operator_has_a_case(written):
    pytest.importorskip("onnx", minversion="1.24", reason="its node tests lack some of the operators")
    tried = {node.op_type for case, module in written if module.source for node in case.model.graph.node}
    ours = {op for op, writer in all_writers().items() if writer.__module__.rpartition(".")[2] in FAMILIES.split()}
    assert ours - tried == set()


def test_the_page_of_operators_is_current():
    assert torch_operators.PAGE.read_text(encoding="utf-8") == torch_operators.page(), "run: make reference"


IMAGE = floats(1, 2, 5, 6, is_fixed=True)


@pytest.mark.parametrize(
    ("node", "code"),
    [
        (Op("Resize", IMAGE, None, None, [1, 2, 9, 9], mode="linear"), "size=9, mode='bilinear'"),
        (Op("Resize", IMAGE, None, f32([1, 1, 2, 2])), "scale_factor=2, mode='nearest'"),
        (Op("Slice", IMAGE, [1], [2**63 - 1], [2], [2]), "[:, :, 1::2]"),
        (Op("Slice", IMAGE, [-1], [-(2**63)], [1], [-1]), ".flip(1)"),
        (Op("Pad", IMAGE, [0, 0, 1, 2, 0, 0, 3, 4], mode="reflect"), "(2, 4, 1, 3), mode='reflect'"),
        (Op("Min", Op("Max", f32(0), IMAGE), f32(6)), ".clamp(min=0.0).clamp(max=6.0)"),
    ],
)
def test_common_uses_are_plain_pytorch(node, code):
    source = write_module(graph(13, node).model, {}, "m").source
    assert code in source.replace('"', "'")
    assert "\ndef " not in source


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (Op("Einsum", IMAGE, equation="a'), print('b"), "equation"),
        (Op("Resize", IMAGE, None, f32([1, 1, 2, 2]), nearest_mode="x():\n"), "no translation"),
        (Op("Resize", fed([1, 2], "uint8"), None, f32([2]), mode="linear"), "uint8"),
        (Op("Resize", IMAGE, None, f32([2, 2])), "each axis"),
        (Op("Pad", IMAGE, [1, 1, 1]), "each axis"),
        (Op("Slice", IMAGE, [0, 0], [1]), "each axis"),
        (Op("Softmax", IMAGE, axis="print()"), "axis"),
        (Op("RandomUniformLike", IMAGE, seed=1.0), "seed"),
    ],
)
def test_what_pytorch_would_compute_otherwise_is_refused(node, cause):
    (obstacle,) = write_module(graph(13, node).model, {}, "m").obstacles
    assert cause in obstacle.cause


@pytest.mark.judge
def test_noise_has_its_distribution(tmp_path):
    uniform = Op("RandomUniformLike", floats(100, 100), low=2.0, high=4.0)
    cases = [graph(13, uniform), graph(13, Op("RandomNormal", shape=[100, 100], mean=3.0, scale=0.5))]
    (flat,), (bell,) = run_in_pytorch([(case, write_module(case.model, {}, "m")) for case in cases], tmp_path)
    assert flat.shape == bell.shape == (100, 100)
    assert [flat.min(), flat.max(), bell.mean(), bell.std()] == pytest.approx([2, 4, 3, 0.5], abs=0.03)


@pytest.mark.judge
def test_pytorch_computes_what_onnx_does(written, tmp_path):
    accepted = [(case, module) for case, module in written if not module.obstacles]
    results = run_in_pytorch(accepted, tmp_path)
    faults = {case.name: fault(got, case) for (case, _), got in zip(accepted, results, strict=True)}
    wrong = [f"{name}: {text}" for name, text in faults.items() if text]
    assert not wrong, "\n".join(wrong)


@pytest.mark.judge
def test_the_source_passes_ruff(written, tmp_path):
    for index, source in enumerate({module.source for _, module in written}):
        (tmp_path / f"model_{index}.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:2000]
