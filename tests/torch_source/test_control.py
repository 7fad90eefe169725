"""Loops, branches and recurrent layers, as PyTorch source."""

import itertools
import subprocess
import sys

import numpy as np
import onnx.parser
import pytest

import ckpt_inspector as ci
from ckpt_inspector.torch_source.module import Module, write_module
from ckpt_inspector.torch_source.values import in_memory
from tests.tensorflow import loop_cases
from tests.torch_source.operator_cases import Case, Op, fed, floats, graph
from tests.torch_source.test_operators import fault, run_in_pytorch

X = floats(4, 2, 3).array
CONTROL = {
    "swapped": """(float[T, B, 3] x, int64 n) => (a, b, steps) {
        y = Neg(x)
        a, b, steps = Loop(n, , x, y) <body = step(int64 i, bool on, p, q) => (on2, p2, q2, i2) {
            on2 = Identity(on)  p2 = Identity(q)  q2 = Identity(p)  i2 = Identity(i) }> }""",
    "stopping": """(float[T, B, 3] x, int64 n) => (y, sums) <bool yes = {1}, float most = {9}> {
        y, sums = Loop(n, yes, x) <body = step(int64 i, bool on, p) => (on2, p2, top) {
            p2 = Add(p, p)  top = ReduceMax <keepdims = 0> (p2)  on2 = Less(top, most) }> }""",
    "growing": """(float[T, B, 3] x, int64 n) => (y) <int64 zero = {0}> {
        starts = Less(zero, n)
        y = Loop(, starts, x) <body = step(int64 i, bool on, p) => (on2, p2) {
            p2 = Concat <axis = 2> (p, x)  on2 = Less(i, n) }> }""",
    "branching": """(float[T, B, 3] x, int64 n) => (y) <int64 zero = {0}> {
        is_none = Equal(zero, n)
        y = If(is_none) <then_branch = a() => (p) { p = Relu(x) },
                         else_branch = b() => (q) { q = Concat <axis = 2> (x, x) }> }""",
    "scanning": """(float[T, B, 3] x, int64 n) => (total, sums) {
        first = ReduceSum <keepdims = 0> (x)
        total, sums = Scan(first, x, x) <num_scan_inputs = 2, scan_input_axes = [1, -2], scan_input_directions = [0, 1],
            scan_output_axes = [-1], scan_output_directions = [1], body = step(p, a, b) => (p2, c) {
                d = Sub(a, b)  c = Mul(d, p)  p2 = ReduceMax <keepdims = 0> (c) }> }""",
}


def parsed(text):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> model {text}')


def recurrent(op, direction="forward", is_full=True, has_peepholes=False, **attributes):
    directions, rows = 1 + (direction == "bidirectional"), 5 * {"LSTM": 4, "GRU": 3, "RNN": 1}[op]
    weights = [floats(directions, *shape).array / 2 for shape in ((rows, 3), (rows, 5), (2 * rows,))]
    states = [floats(directions, 3, 5), fed(floats(directions, 3, 5).array[..., ::-1], "float32")][: 1 + (op == "LSTM")]
    given = [*weights, fed([4, 0, 2], "int32"), *states] if is_full else weights[:2]
    given += [floats(directions, 15).array] * has_peepholes
    outputs = 2 + (op == "LSTM")
    return graph(14, Op(op, floats(4, 3, 3), *given, outputs=outputs, hidden_size=5, direction=direction, **attributes))


def written(case):
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in case.model.graph.initializer}
    return write_module(case.model, {name: in_memory(name, array) for name, array in stored.items()}, case.name)


def onnx_cases():
    for (name, text), count in itertools.product(CONTROL.items(), (0, 3, 6)):
        yield Case(f"{name} {count}", parsed(text), {"x": X, "n": np.array(count)})
    for direction, is_full in itertools.product(("forward", "reverse", "bidirectional"), (False, True)):
        yield from (recurrent(op, direction, is_full) for op in ("LSTM", "GRU", "RNN"))
        yield recurrent("GRU", direction, is_full, linear_before_reset=1)
    yield recurrent("LSTM", has_peepholes=True)
    yield recurrent("LSTM", activations=["HardSigmoid", "Softsign", "Relu"])
    yield recurrent("RNN", activations=["Relu"])


@pytest.mark.parametrize(
    ("case", "layer"),
    [
        (recurrent("LSTM", "bidirectional"), "nn.LSTM(3, 5, bidirectional=True)"),
        (recurrent("GRU", is_full=False, linear_before_reset=1), "nn.GRU(3, 5, bias=False)"),
        (recurrent("RNN", activations=["Relu"]), 'nn.RNN(3, 5, nonlinearity="relu")'),
    ],
)
def test_usual_recurrent_layers_are_those_of_pytorch(case, layer):
    assert layer in written(case).source


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        (recurrent("LSTM", clip=1.0), "clip"),
        (recurrent("LSTM", input_forget=1), "input_forget"),
        (recurrent("RNN", activations=["os.system"]), "activation"),
        (Case("endless", parsed(CONTROL["swapped"].replace("Loop(n, ,", "Loop(, ,")), {}), "never ends"),
    ],
)
def test_what_pytorch_would_compute_otherwise_is_refused(case, cause):
    (obstacle,) = written(case).obstacles
    assert cause in obstacle.cause


def tensorflow_cases(folder):
    """Those of TensorFlow 2.15 differ little from the newest."""
    for index, case in enumerate(case for case in loop_cases.cases() if not case.startswith("2.15")):
        path, module = folder / f"{index}.pb", folder / f"module_{index}"
        path.write_bytes(loop_cases.graph(case).SerializeToString())
        inputs = {name: loop_cases.OPEN[name] for name in loop_cases.feeds(case, 0)}
        ci.load(path).export(module, format="torch-module", inputs=inputs, outputs=loop_cases.outputs(case))
        stored = ci.load(module / "model.safetensors")
        state = [in_memory(name, stored.array(name)) for name in stored.tensors]
        result = Module((module / "model.py").read_text(encoding="utf-8"), state, [], set(), [], list(inputs), [])
        for run in loop_cases.RUNS:
            yield Case(f"{case} {run}", None, loop_cases.feeds(case, run), loop_cases.results(case, run)), result


@pytest.mark.judge
def test_pytorch_computes_what_onnx_runtime_and_tensorflow_do(tmp_path):
    pairs = [*((case, written(case)) for case in onnx_cases()), *tensorflow_cases(tmp_path)]
    assert [(case.name, module.obstacles) for case, module in pairs if module.obstacles] == []
    faults = [
        (case.name, fault(got, case)) for (case, _), got in zip(pairs, run_in_pytorch(pairs, tmp_path), strict=True)
    ]
    wrong = [f"{name}: {text}" for name, text in faults if text]
    assert not wrong, "\n".join(wrong)

    for index, source in enumerate({module.source for _, module in pairs}):
        (tmp_path / f"model_{index}.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:2000]
