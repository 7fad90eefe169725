"""Small models that differ in one known way, or only in their form."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.agreement.measuring import gap
from ckpt_inspector.agreement.weights import change
from ckpt_inspector.cli import main
from tests.support import ROOT

RNG = np.random.default_rng(0)
W, V, BIAS, X = (RNG.normal(0, 0.5, shape).astype("f4") for shape in [(6, 6), (6, 6), (6,), (4, 6)])
KERNEL = RNG.normal(size=(3, 3, 3, 3)).astype("f4")
SCALE, SHIFT, MEAN, VARIANCE = RNG.uniform(0.5, 2, (4, 3)).astype("f4")
FOLDED = SCALE / np.sqrt(VARIANCE + 1e-5)
IMAGE = (1, 3, 5, 5)


@pytest.fixture
def chain(tmp_path):
    """Writes steps (operator, weights or earlier positions, attributes), whose values are NAME0, NAME1 and so on."""

    def write(name, *steps, shape=X.shape):
        nodes, weights, last = [], [], f"{name}_in"
        for at, (op, *rest) in enumerate(steps):
            attributes, inputs = rest.pop() if rest and isinstance(rest[-1], dict) else {}, [last]
            for each in rest:
                inputs.append(f"{name}{each}" if isinstance(each, int) else f"{name}_w{len(weights)}")
                if not isinstance(each, int):
                    weights.append(numpy_helper.from_array(np.ascontiguousarray(each), inputs[-1]))
            nodes.append(helper.make_node(op, inputs, [last := f"{name}{at}"], **attributes))
        ends = [helper.make_tensor_value_info(f"{name}_in", 1, shape)], [helper.make_tensor_value_info(last, 1, None)]
        graph = helper.make_graph(nodes, name, *ends, weights)
        path = tmp_path / f"{name}.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
        return str(path)

    return write


DENSE = [("MatMul", W), ("Add", BIAS), ("Tanh",), ("MatMul", V), ("Softmax",)]
NORMED = [("Conv", KERNEL), ("BatchNormalization", SCALE, SHIFT, MEAN, VARIANCE), ("Relu",), ("Conv", KERNEL)]
FUSED = [("Conv", KERNEL * FOLDED[:, None, None, None], SHIFT - MEAN * FOLDED), *NORMED[2:]]


def with_step(steps, at, *new):
    return [*steps[:at], *new, *steps[at + 1 :]]


@pytest.mark.parametrize(
    ("ours", "theirs", "shape"),
    [
        (DENSE, [("Gemm", W.T, BIAS, {"transB": 1}), *DENSE[2:]], X.shape),
        (DENSE, [("Identity",), *DENSE, ("Identity",)], X.shape),
        (NORMED, FUSED, IMAGE),
        (
            [("MatMul", W), ("Relu",), ("Mul", np.float32(3)), ("Tanh",)],
            [("MatMul", 3 * W), ("Relu",), ("Tanh",)],
            X.shape,
        ),
    ],
    ids=["gemm", "identities", "folded norm", "moved scale"],
)
def test_another_form_of_one_model_agrees(chain, ours, theirs, shape):
    a, b = chain("a", *ours, shape=shape), chain("b", *theirs, shape=shape)
    for rows in ci.compare(a, b), ci.compare(b, a):
        assert rows.attrs["agrees"] and "differs" not in set(rows.status)
        assert "seeded" in rows.attrs["notes"][0]


@pytest.mark.parametrize(
    ("theirs", "pair", "cause"),
    [
        (with_step(DENSE, 3, ("MatMul", V.T)), "a3 b3", "'b_w2' in B, set against 'a_w2' in A, is transposed"),
        (with_step(DENSE, 1, ("Add", 0 * BIAS)), "a1 b1", "is [0, "),
        (with_step(DENSE, 2, ("Sigmoid",)), "a2 b2", "A has Tanh where B has Sigmoid"),
        (with_step(DENSE, 2), "a2 b1", "B lacks A's Tanh"),
        (with_step(DENSE, 2, ("Relu",), ("Tanh",)), "a2 b3", "B has an extra Relu"),
        (with_step(DENSE, 4, ("Softmax", {"axis": 0})), "a4 b4", "axis of Softmax is -1 in A, and 0 in B"),
        ([*DENSE, ("Softmax",)], "a4 b5", "B has an extra Softmax"),
        (DENSE[:-1], "a4 b3", "B lacks A's Softmax"),
        ([("Gemm", W, BIAS, {"transB": 1}), *DENSE[2:]], "a1 b0", "is transposed"),
        (with_step(DENSE, 3, ("MatMul", V[:, :5])), "a3 b3", "has the shape (6, 5)"),
        (with_step(DENSE, 1, ("Add", BIAS * np.nan)), "a1 b1", "nan"),
    ],
)
def test_the_fault_is_named_with_its_cause(chain, theirs, pair, cause):
    rows = ci.compare(chain("a", *DENSE), chain("b", *theirs), {"a_in": X})
    first = rows[rows.status == "differs"].iloc[0]
    assert f"{first['name']} {first.other}" == pair and cause in first.cause


def test_a_fault_after_a_fused_layer_is_not_blamed_on_the_fusion(chain):
    wrong = with_step(FUSED, 2, ("Conv", KERNEL[..., ::-1, ::-1]))
    rows = ci.compare(chain("a", *NORMED, shape=IMAGE), chain("b", *wrong, shape=IMAGE))
    assert list(rows.status) == ["not_compared", "agrees", "agrees", "differs"]
    assert "flipped in space" in rows.cause["a3"]


def test_a_fault_that_grows_is_traced_back(chain):
    steps = [("Add", np.float32(100)), ("Sub", np.float32(100)), ("Tanh",)]
    rows = ci.compare(chain("a", *steps), chain("b", ("Add", np.float32(100.05)), *steps[1:]))
    assert "earlier, at 'a0'" in rows.cause["a1"] and "is 100.05, and not 100" in rows.cause["a1"]


def test_another_activation_is_named_though_its_effect_fades(chain):
    rest = [("Add", np.float32(1e4)), ("Neg",)]
    rows = ci.compare(chain("a", ("Relu",), *rest), chain("b", ("Softplus",), *rest))
    assert list(rows.status) == ["differs", "agrees", "agrees"]


def test_a_step_inside_a_translated_layer_raises_no_alarm():
    samples = ROOT / "notebooks" / "samples"
    mended = ci.load(samples / "port/port.onnx").apply("transpose", names=["conv4.w1"], axes=[0, 1, 3, 2])
    for a, b in (mended, samples / "face"), (samples / "face", mended):
        rows = ci.compare(a, b, samples / "port/batch.npz")
        assert rows.attrs["agrees"], rows.attrs["verdict"]


def test_a_skip_from_the_wrong_place(chain):
    rows = ci.compare(chain("a", *DENSE[:4], ("Add", 2)), chain("b", *DENSE[:4], ("Add", 1)))
    assert "Add reads b3 and b1" in rows.cause["a4"]


def test_inputs_and_values_with_their_channels_last(chain):
    last = [("Transpose", {"perm": [0, 3, 1, 2]}), ("Conv", KERNEL), ("Transpose", {"perm": [0, 2, 3, 1]}), ("Relu",)]
    size = (1, 3, 7, 8)
    rows = ci.compare(chain("a", ("Conv", KERNEL), ("Relu",), shape=size), chain("b", *last, shape=(1, 7, 8, 3)))
    assert rows.attrs["agrees"] and rows.note["a1"] == "transposed by (0, 3, 1, 2)"


def test_two_models_that_give_only_nan_are_not_said_to_agree(chain):
    a = chain("a", ("MatMul", W * np.nan))
    assert ci.compare(a, a).attrs["verdict"].startswith("Not checked: the output 'a0' was not compared, since both")


def test_nan_on_one_side_or_in_the_same_places_is_told(chain):
    a = chain("a", ("Log",))
    assert "Both have NaN in the same places, first in 'a0'." in ci.compare(a, a).attrs["notes"]
    assert "one has NaN" in ci.compare(a, chain("b", ("Abs",), ("Log",))).attrs["verdict"]


def test_a_model_that_stops_early_does_not_agree(chain):
    a, logits = chain("a", ("MatMul", W)), X @ W
    for other in {"a_in": X, "fc": logits, "softmax": np.exp(logits)}, chain("b", ("MatMul", W), ("Softmax",)):
        if isinstance(other, str):  # the output's name is that of an inner value
            a = ci.load(other).apply("cut-graph", outputs=["b0"])
        found = ci.compare(a, other).attrs
        assert not found["agrees"] and found["verdict"].startswith("Not checked: B goes on to")


def test_records_that_repeat_or_follow_a_named_output_raise_no_alarm(chain):
    a, logits = chain("a", ("MatMul", W)), X @ W
    found = ci.compare(a, {"fc": logits, "model": logits, "image": X}, {"a_in": X}).attrs
    assert found["agrees"] and len(found["notes"]) == 1
    assert ci.compare(a, {"a_in": X, "a0": logits, "labels": np.arange(4)}).attrs["agrees"]


def test_a_record_goes_to_the_value_that_it_stands_for(chain):
    def pair(steps, **records):
        rows = ci.compare(chain("a", *steps), {"a_in": X, **records})
        return tuple(rows[rows.status == "differs"].iloc[0][["name", "other"]])

    h = X @ W
    assert pair([("MatMul", W)], unfolded=h / 5 - 1, norm=h * 1.01) == ("a0", "norm")
    gelu = [("MatMul", W), ("Div", np.float32(2**0.5)), ("Erf",), ("Add", np.float32(1)), ("Mul", 0)]
    assert pair([*gelu, ("Mul", np.float32(0.5))], silu=h / (1 + np.exp(-h))) == ("a5", "silu")


def test_an_output_in_another_layout_is_told(chain):
    notes = ci.compare(chain("a", *DENSE), chain("b", *DENSE, ("Transpose",))).attrs["notes"]
    assert "The output 'a4' agrees only once B's is transposed by (1, 0)." in notes


def test_causes_that_lie_beside_the_step(chain):
    def cause(ours, theirs):
        return "".join(ci.compare(chain("a", *ours, shape=(6, 6)), chain("b", *theirs, shape=(6, 6))).cause)

    rest = [("Tanh",), ("Add", BIAS), ("Sin",)]
    assert cause([*DENSE[:3], ("Add", 0), *rest], [*DENSE[:3], *rest]) == "B lacks A's Add."
    assert "values of A's 'a_w2'" in cause(DENSE, [("MatMul", V), *DENSE[1:3], ("MatMul", W), DENSE[4]])
    assert cause([("MatMul", W)], [("Gemm", W, BIAS)]) == "B has an extra bias."
    scores = [("Transpose",), ("MatMul", W), ("MatMul", 0)]
    swapped = [("Transpose",), ("MatMul", W), ("Einsum", 0, {"equation": "ij,jk->ki"})]
    assert "only once transposed" in cause([*scores, ("Softmax",)], [*swapped, ("Softmax",)])


def test_records_by_name_and_by_order(chain, tmp_path):
    a, hidden = chain("a", *DENSE[:4]), np.tanh(X @ W + BIAS)
    np.savez(tmp_path / "named.npz", a2=hidden, a3=hidden @ V.T)
    rows = ci.compare(a, tmp_path / "named.npz", {"a_in": X})
    assert list(rows.status) == ["not_compared", "not_compared", "agrees", "differs"]
    rows = ci.compare(a, {"a_in": X, "dense": np.tanh(X @ W.T + BIAS), "head": hidden @ V + 1})
    assert list(rows.other) == [None, None, "dense", "head"]
    assert "the output 'a3' was not compared" in ci.compare(a, {"a_in": X, "dense": hidden}).attrs["verdict"]


def test_what_cannot_be_compared_is_refused(chain):
    a = chain("a", *DENSE)
    with pytest.raises(ci.CheckpointError, match=r"inputs that they came from.*a_in: float32 \(4, 6\)"):
        ci.compare(a, {"a0": X})
    with pytest.raises(ci.CheckpointError, match="suits b_in"):
        ci.compare(a, chain("b", *NORMED, shape=IMAGE))
    with pytest.raises(ci.CheckpointError, match="tolerance"):
        ci.compare(a, a, tolerance=float("nan"))


def test_the_command(chain, capsys):
    a, b = chain("a", *DENSE), chain("b", *with_step(DENSE, 3, ("MatMul", V.T)))
    assert main(["compare", a, b, "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert (result["first"]["name"], result["causes"][0]["axes"]) == ("a3", [1, 0])
    assert main(["compare", a, b]) == 1 and "Likely cause" in capsys.readouterr().out
    assert main(["compare", a, a, "--all"]) == 0 and "Softmax" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("other", "clause"),
    [
        (W * 2, "is 2 times as large"),
        (W + 1, "is shifted by 1"),
        (0 * W + 1, "never been loaded"),
        (W[::-1], "reversed along axis 0"),
        (np.roll(W, 2, 1), "another order along axis 1"),
        (W.astype("f2"), "only by rounding"),
        (V, "36 of 36 elements"),
    ],
)
def test_how_a_weight_differs(other, clause):
    assert clause in change(W, other).clause


def test_large_integers_have_to_be_equal_and_like_infinities_are():
    assert gap(np.array([50_000]), np.array([50_001]), 1e-3).error > 1e-3
    assert gap(np.array([-np.inf, 1, np.nan]), np.array([-np.inf, 1, np.nan]), 1e-3).error == 0
