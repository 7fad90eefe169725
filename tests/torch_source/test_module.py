"""What the source looks like, whatever its operators: names, shared weights, obstacles."""

import ast
import json
from dataclasses import replace

import numpy as np
import onnx.parser
import pytest
from onnx import numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.core.source import Source
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.torch_source.module import write_module
from ckpt_inspector.torch_source.names import Names
from tests.support import run_in
from tests.torch_source.building import module_of


def parsed(text, opset=17, **weights):
    """The arguments are the shapes of weights. `__` in any name stands for a slash."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> graph {text}')
    for name, shape in weights.items():
        values = np.arange(np.prod(shape), dtype="float32").reshape(shape)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return renamed(model, lambda name: name.replace("__", "/"))


def renamed(model, rename):
    for item in (*model.graph.input, *model.graph.output, *model.graph.initializer):
        item.name = rename(item.name)
    for node in model.graph.node:
        node.input[:], node.output[:] = list(map(rename, node.input)), list(map(rename, node.output))
    return model


def statements(module, method):
    [function] = (node for node in ast.walk(ast.parse(module.source)) if getattr(node, "name", "") == method)
    return [ast.unparse(statement) for statement in function.body[1:]]


def state(module):
    return {tensor.name: tensor.shape for tensor in module.tensors}


def test_a_residual_block_reads_as_a_person_would_write_it():
    text = """(float[1, 2, 8, 8] image) => (float[1, 5] logits) {
        a = Conv <pads = [1, 1, 1, 1]> (image, conv1__kernel)
        b = BatchNormalization <epsilon = 0.001> (a, bn__gamma, bn__beta, bn__mean, bn__variance)
        c = Relu (b)
        d = Conv (c, conv2__kernel, conv2__bias)
        e = Add (d, c)
        shape = Shape (e)
        zero = Constant <value_ints = [0]> ()
        rest = Constant <value_ints = [-1]> ()
        batch = Gather (shape, zero)
        flat_shape = Concat <axis = 0> (batch, rest)
        flat = Reshape (e, flat_shape)
        product = MatMul (flat, fc__kernel)
        logits = Add (product, fc__bias)
    }"""
    statistics = dict.fromkeys(["bn__gamma", "bn__beta", "bn__mean", "bn__variance", "conv2__bias"], (4,))
    kernels = {"conv1__kernel": (4, 2, 3, 3), "conv2__kernel": (4, 4, 1, 1), "fc__kernel": (256, 5)}
    module = module_of(parsed(text, **statistics, **kernels, fc__bias=(5,)))
    assert statements(module, "__init__") == [
        "self.conv1 = nn.Conv2d(2, 4, 3, padding=1, bias=False)",
        "self.bn = nn.BatchNorm2d(4, eps=0.001)",
        "self.conv2 = nn.Conv2d(4, 4, 1)",
        "self.fc = nn.Linear(256, 5)",
    ]
    assert statements(module, "forward") == [
        "x = F.relu(self.bn(self.conv1(image)))",
        "x = self.conv2(x) + x",
        "return self.fc(x.reshape(x.shape[0], -1))",
    ]
    assert (state(module)["fc.weight"], state(module)["bn.running_var"]) == ((5, 256), (4,))


def test_what_an_old_opset_spells_out_gets_its_name():
    text = """(float[1, 5, 4] x) => (float[1, 5, 4] out) {
        two = Constant <value = float {2}> ()
        one = Constant <value = float {1}> ()
        half = Constant <value = float {0.5}> ()
        root = Constant <value = float {1.4142135}> ()
        small = Constant <value = float {0.001}> ()
        mean = ReduceMean <axes = [-1]> (x)
        centred = Sub (x, mean)
        square = Pow (centred, two)
        variance = ReduceMean <axes = [-1]> (square)
        more = Add (variance, small)
        deviation = Sqrt (more)
        normal = Div (centred, deviation)
        scaled = Mul (normal, norm__weight)
        y = Add (scaled, norm__bias)
        narrow = Div (y, root)
        erf = Erf (narrow)
        share = Add (erf, one)
        twice = Mul (y, share)
        out = Mul (twice, half)
    }"""
    module = module_of(parsed(text, opset=11, norm__weight=(4,), norm__bias=(4,)))
    assert statements(module, "__init__") == ["self.norm = nn.LayerNorm(4, eps=0.001)"]
    assert statements(module, "forward") == ["return F.gelu(self.norm(x))"]


@pytest.mark.parametrize(("declared", "first_size"), [("1", "x.shape[0]"), ("n", "1")])
def test_only_a_model_of_one_batch_has_that_size_replaced(declared, first_size, tmp_path):
    text = f"""(float[{declared}, 2, 3] x) => (float[1, m] y) {{
        shape = Constant <value_ints = [1, -1]> ()
        y = Reshape (x, shape)
    }}"""
    onnx.save(parsed(text), tmp_path / "m.onnx")
    ci.load(tmp_path / "m.onnx").export(tmp_path / "module", "torch-module", inputs={"x": (1, 2, 3)})
    assert f"return x.reshape({first_size}, -1)" in (tmp_path / "module" / "model.py").read_text()


def test_a_batch_that_is_mixed_into_other_sizes_stays_fixed():
    text = """(float[2, 5, 4] x) => (float[5, 8] y) {
        steps = Transpose <perm = [1, 0, 2]> (x)
        shape = Constant <value_ints = [5, 8]> ()
        y = Reshape (steps, shape)
    }"""
    assert "x: float32 [2, 5, 4]" in write_module(parsed(text), {}, "model.onnx", traced_batch=2).source


def test_a_batch_that_has_indices_of_its_own_stays_fixed():
    """As `x[:, 0] = 0` is traced. In a larger batch, only the first row would change."""
    text = """(float[1, 3] x) => (float[1, 3] y) {
        places = Constant <value = int64[1, 2] {0, 0}> ()
        zeros = Constant <value = float[1] {0}> ()
        y = ScatterND (x, places, zeros)
    }"""
    assert "x: float32 [1, 3]" in write_module(parsed(text), {}, "model.onnx", traced_batch=1).source


def test_parameters_that_only_had_equal_values_are_not_tied():
    text = "(float[1, 3] x) => (float[1, 3] z) { b = Identity (a)  y = MatMul (x, a)  z = MatMul (y, b) }"
    model = renamed(parsed(text, a=(3, 3)), lambda name: f"{name}.weight" if name in "ab" else name)
    assert statements(module_of(model), "__init__") == [f"self.{name} = nn.Linear(3, 3, bias=False)" for name in "ab"]


def test_a_layer_that_is_used_twice_is_called_twice():
    text = """(float[1, 3] x) => (float[1, 3] z) {
        once = Transpose (cell__w)
        again = Transpose (cell__w)
        y = MatMul (x, once)
        z = MatMul (y, again)
    }"""
    module = module_of(parsed(text, cell__w=(3, 3)))
    assert statements(module, "forward") == ["return self.cell(self.cell(x))"]
    assert state(module) == {"cell.weight": (3, 3)}


def test_a_weight_of_two_layers_is_tied():
    text = "(float[1, 2, 5] x) => (float[1, 2, 1] z) { y = Conv (x, a__w)  z = Conv <strides = [2]> (y, a__w) }"
    module = module_of(parsed(text, a__w=(2, 2, 3)))
    assert "self.a_2.weight = self.a.weight" in statements(module, "__init__")
    assert "a_2.weight is a.weight" in module.changes[-1]


def test_a_table_that_also_scores_is_one_parameter():
    text = """(int64[1, 4] ids) => (float[1, 4, 9] scores) {
        vectors = Gather (words__weight, ids)
        turned = Transpose (words__weight)
        scores = MatMul (vectors, turned)
    }"""
    module = module_of(parsed(text, words__weight=(9, 3)))
    assert state(module) == {"words.weight": (9, 3)}
    assert "self.words.weight" in module.source


def test_a_weight_that_no_output_can_train_is_a_buffer():
    text = """(float[1, 3] x) => (float[1, 3] y) {
        is_low = Less (x, limit)
        y = Where (is_low, filler, x)
    }"""
    assert statements(module_of(parsed(text, limit=(3,), filler=(3,))), "__init__") == [
        "self.register_buffer('limit', torch.zeros(3))",
        "self.filler = nn.Parameter(torch.zeros(3))",
    ]


def test_large_weights_are_not_read():
    class Unreadable(Source):
        def fill(self, offset, buffer):
            raise AssertionError("a weight was read")

    model = parsed("(float[1, 90] x) => (float[1, 80] y) { y = MatMul (x, w) }", w=(90, 80))
    weight = Tensor(name="w", shape=(90, 80), dtype="float32", data=Unreadable("w", 4 * 90 * 80))
    module = write_module(model, {"w": weight, "spare": replace(weight, name="spare")}, "model.onnx")
    assert (list(state(module).values()), module.carried) == ([(80, 90)], {"w"})


def test_every_obstacle_is_listed_at_once():
    text = """(float[1, 2, 5] x) => (float[1, 2, 5] out) {
        a = com.example.Mine (x)
        b = Relu <leak = 2> (x)
        c = AveragePool <kernel_shape = [2], dilations = [2]> (x)
        unused = com.example.Spare (x)
        out = Sum (a, b, c)
    }"""
    module = module_of(parsed(text, opset=19))
    assert [(obstacle.position, obstacle.name, obstacle.cause) for obstacle in module.obstacles] == [
        (0, "a", "of the domain com.example has no translation"),
        (1, "b", "is not valid ONNX: Unrecognized attribute: leak for operator Relu"),
        (2, "c", "has no translation with dilations"),
    ]
    assert module.source == ""


@pytest.mark.parametrize(
    "node",
    [
        "y = Conv (x)",
        'y = Conv <group = "print(1)"> (x, w)',
        'y = LeakyRelu <alpha = "print(1)"> (x)',
        "y = MaxPool (x)",
        "y = Relu (nowhere)",
    ],
)
def test_a_malformed_node_is_an_obstacle(node):
    module = module_of(parsed(f"(float[1, 2, 5] x) => (float[1, 2, 5] y) {{ {node} }}", w=(2, 2, 1)))
    assert [obstacle.name for obstacle in module.obstacles] == ["y"]


@pytest.mark.parametrize(
    "name", ["class", "training", "forward", "self", "F", "_v1", "0", "名前", 'a"""\nimport os', "x", "int", "a" * 999]
)
def test_no_name_becomes_code(name):
    text = "(float[1, 3] p) => (float[1, 3] q, float[1, 3] r) { q = MatMul (p, w)  r = Mul (q, s) }"
    names = {"p": name, "q": f"{name}:0", "r": f"{name}/", "w": f"{name}/kernel", "s": f"/{name}"}
    module = module_of(renamed(parsed(text, w=(3, 3), s=(3,)), names.get))
    tree = ast.parse(module.source)
    assert [type(node) for node in tree.body] == [ast.Expr, ast.Import, ast.ImportFrom, ast.ClassDef]
    attributes = {key.partition(".")[0] for key in state(module)}
    assert len(attributes) == 2 and not attributes & {"training", "forward"}
    assert module.source.isascii()
    compile(module.source, "model.py", "exec")  # which, unlike the parser, refuses two arguments of one name


@pytest.mark.judge
def test_no_attribute_of_a_real_module_is_handed_out():
    taken = json.loads(run_in("modern", "-c", "import json, torch; print(json.dumps(dir(torch.nn.Module())))"))
    assert {Names.of_attributes().fresh(name, "layer") for name in taken}.isdisjoint(taken)
