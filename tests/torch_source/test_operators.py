"""The PyTorch source of each ONNX operator computes what ONNX Runtime does, or is refused."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from ckpt_inspector.torch_source.module import write_module
from tests.support import run_in
from tests.torch_source.operator_cases import corner_cases, node_cases


def expected_of(case):
    if case.expected is not None:
        return case.expected
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(case.model.SerializeToString(), options).run(None, case.inputs)


def fault(results, expected):
    if isinstance(results, str):
        return results
    for got, wanted in zip(results, expected, strict=True):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"{got.dtype} {got.shape}, not {wanted.dtype} {wanted.shape}"
        tolerance = 2e-3 if got.dtype == "float16" else 2e-5
        if got.dtype.kind == "f" and np.allclose(got, wanted, tolerance, tolerance, equal_nan=True):
            continue
        if not np.array_equal(got, wanted):
            return f"{got.ravel()[:8]}, not {wanted.ravel()[:8]}"
    return None


@pytest.fixture(scope="module")
def written():
    return [(case, write_module(case.model, {}, case.name)) for case in (*corner_cases(), *node_cases())]


@pytest.mark.judge
def test_pytorch_computes_what_onnx_does(written, tmp_path):
    accepted = [(case, module) for case, module in written if not module.obstacles]
    jobs = [
        (module.source, {t.name: t.array() for t in module.tensors}, [case.inputs[name] for name in module.inputs])
        for case, module in accepted
    ]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    run_in("modern", Path(__file__).with_name("run_operator_cases.py"), tmp_path / "jobs", tmp_path / "results")
    results = pickle.loads((tmp_path / "results").read_bytes())
    faults = {case.name: fault(got, expected_of(case)) for (case, _), got in zip(accepted, results, strict=True)}
    wrong = [f"{name}: {text}" for name, text in faults.items() if text]
    assert not wrong, "\n".join(wrong)


@pytest.mark.judge
def test_the_source_passes_ruff(written, tmp_path):
    for index, source in enumerate({module.source for _, module in written}):
        (tmp_path / f"model_{index}.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:2000]
