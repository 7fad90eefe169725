"""Translations of arithmetic, reductions, products, and operators that move elements about."""

from itertools import product

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from ckpt_inspector.formats.mxnet.operators import all_operators
from ckpt_inspector.formats.mxnet.operators.lowering import all_translators
from tests.mxnet.onnx_cases import Case, assert_like_mxnet, write_case

BLOCK = (2, 3, 4)
HALVES = np.arange(-12, 12, dtype="float32").reshape(BLOCK) / 4  # with ties for rounding, and a zero
WHOLE = np.arange(-12, 12, dtype="int32").reshape(BLOCK)
INDICES = np.array([[0, 2.7, -1], [9, 1, -5]], "float32")
# Operators that 1.9 lacks or cannot run on a CPU, and a release that can.
RELEASES = {
    **dict.fromkeys(("amp_cast", "amp_multicast"), "mx16"),
    **{f"_np_{name}": "mx16" for name in ("broadcast_to", "zeros_like", "ones_like")},
    **{f"_npi_{name}": "mx20" for name in ("copy", "squeeze", "transpose", "sum", "prod", "max", "min", "dot")},
    **{f"_npi_logical_{name}{end}": "mx20" for name in ("and", "or", "xor") for end in ("", "_scalar")},
}


def case(op, *inputs, dynamic=(), outputs=1, weights=None, **settings):
    texts = {name: str(value) for name, value in settings.items()}
    return Case(op, texts, list(inputs), weights, outputs, dynamic=dynamic, is_np=op.startswith("_np"))


def registered(*rules):
    """The operators that these generic rules serve, so that a new one cannot go untested."""
    return sorted(
        op for op, found in all_translators().items() if getattr(found.rule, "func", found.rule).__name__ in rules
    )


def elementwise():
    for op in registered("_by_formula"):
        yield case(op, HALVES)
    for op in ("logical_not", "_npi_logical_not", "_np_copy", "_npi_copy", "hard_sigmoid"):
        yield case(op, HALVES)
    yield case("hard_sigmoid", HALVES, alpha=0.4, beta=0.1)
    yield case("clip", HALVES, a_min=0, a_max=2, dynamic=(0,))
    yield case("clip", HALVES, a_min=-1, a_max=3.4028235e38)
    yield case("clip", WHOLE, a_min=-1, a_max=6)
    yield case("_contrib_div_sqrt_dim", BLOCK, dynamic=(2,))
    for dtype in ("int32", "float16", "float32"):
        yield case("Cast", HALVES, dtype=dtype)
    yield case("amp_cast", HALVES, dtype="float16")
    for narrow in (False, True):
        yield case("amp_multicast", HALVES, HALVES.astype("float16"), num_outputs=2, cast_narrow=narrow, outputs=2)


def arithmetic():
    other = np.random.default_rng(0).integers(-2, 3, BLOCK).astype("float32")
    for op in registered("_of_arrays"):
        yield case(op, HALVES, other[:1, :, :1] if op.startswith(("broadcast", "_npi")) else other)
    for op in registered("_of_scalar"):
        yield case(op, HALVES, scalar=1.5, is_int=False)
    for op in ("_plus_scalar", "_div_scalar", "_mod_scalar", "_rmod_scalar", "_greater_scalar", "_npi_less_scalar"):
        yield case(op, WHOLE, scalar=-5)
    yield case("_npi_multiply", HALVES, WHOLE > 0)
    yield case("_npi_add", HALVES.astype("float16"), HALVES)
    yield case("add_n", BLOCK, BLOCK, BLOCK, num_args=3)
    yield case("where", other, BLOCK, BLOCK, dynamic=(0,))
    yield case("where", np.array([0, 2], "float32"), BLOCK, BLOCK)
    yield case("_npi_where", WHOLE > 0, (3, 1), (4,))
    for op in ("_npi_where_lscalar", "_npi_where_rscalar"):
        yield case(op, WHOLE > 0, (4,), scalar=-1e18)


def reductions():
    for op, (axis, keepdims) in product(("sum", "mean", "max", "min", "prod"), [((), False), ((0, -1), True)]):
        yield case(op, BLOCK, axis=axis, keepdims=keepdims)
        for spelling in sorted({f"_np_{op}", f"_npi_{op}"} & all_operators().keys()):
            yield case(spelling, BLOCK, axis=axis or None, keepdims=keepdims)
    for axis in (0, (), (0, 1, 2)):
        yield case("sum", BLOCK, axis=axis, exclude=True, dynamic=(0, 1))
    yield case("_np_sum", BLOCK, axis=())
    yield case("_np_sum", WHOLE, axis=1, dtype="float32")
    yield case("norm", BLOCK)
    yield case("norm", BLOCK, ord=1, axis=1, keepdims=True, dynamic=(1,))
    for op in ("argmax", "argmin", "_npi_argmax", "_npi_argmin"):
        yield case(op, abs(HALVES) // 1, axis=-1, dynamic=(0,))
        yield case(op, (5,), axis=0)
    yield case("argmax", BLOCK, axis=1, keepdims=True)
    yield case("_npi_argmax", BLOCK)


def reshaping():
    for shape in [(0, -1), (-1, 0), (-2,), (-3, 0), (0, -3), (0, 0, -4, 2, -1), (-4, -1, 1, -2), (4, 6), (-1, 2, 0)]:
        yield case("Reshape", BLOCK, shape=shape, dynamic=(0, 1, 2))
    for shape in [(-1, 0), (-3, 0), (-2, 4), (0, 0, -1, 2, -4)]:
        yield case("Reshape", BLOCK, shape=shape, reverse=True, dynamic=(0, 2))
    yield case("Reshape", BLOCK, target_shape=(0, 6), dynamic=(0,))
    yield case("Reshape", BLOCK, target_shape=(9, 0, 2), keep_highest=True, dynamic=(0, 1))
    for shape in [(-2, -1), (-5, -2), (-2, -2, -6, 2, -1), (1, -1), (-2, -4)]:
        yield case("_npx_reshape", BLOCK, newshape=shape, dynamic=(0, 1, 2))
    yield case("_npx_reshape", (2, 1, 4), newshape=(-2, -3, -2), reverse=True, dynamic=(0, 2))
    yield case("_np_reshape", BLOCK, newshape=(-1, 2), dynamic=(0,))
    yield case("reshape_like", BLOCK, (6, 4))
    yield case("reshape_like", BLOCK, (5, 2, 2), lhs_begin=-1, rhs_begin=1, rhs_end=3, dynamic=(0, 1))
    yield case("Flatten", BLOCK, dynamic=(0, 1))
    yield case("Flatten", (3,))
    yield case("expand_dims", BLOCK, axis=-1, dynamic=(0,))
    for op in ("squeeze", "_np_squeeze", "_npi_squeeze"):
        yield case(op, (1, 1))
        yield case(op, (2, 1, 1), axis=-1, dynamic=(0,))


def rearranging():
    for op in ("transpose", "_np_transpose", "_npi_transpose"):
        yield case(op, BLOCK, axes=(1, 2, 0), dynamic=(0,))
    yield case("transpose", BLOCK)
    yield case("SwapAxis", BLOCK, dim1=-1, dim2=1)
    yield case("depth_to_space", (2, 8, 2, 3), block_size=2, dynamic=(0, 2))
    yield case("space_to_depth", (2, 3, 4, 6), block_size=2, dynamic=(0, 2))
    for reps in [(2,), (2, 1, 3, 1)]:
        yield case("tile", BLOCK, reps=reps, dynamic=(0,))
    for axis in (None, 0, -1):
        yield case("repeat", BLOCK, repeats=2, axis=axis, dynamic=(0, 2))
    yield case("broadcast_to", (2, 1), shape=(0, 3), dynamic=(0,))
    for op in ("_np_broadcast_to", "_npi_broadcast_to"):
        yield case(op, (2, 1), shape=(4, 2, 3))
    yield case("broadcast_axis", (1, 3, 1), axis=(0, 2), size=(2, 4), dynamic=(1,))
    yield case("broadcast_like", (2, 1, 1), BLOCK, dynamic=(0,))
    yield case("broadcast_like", (5, 1), BLOCK, lhs_axes=(-1,), rhs_axes=(-2,), dynamic=(0,))
    yield case("Concat", BLOCK, (2, 1, 4), num_args=2, dynamic=(1,))
    for axis in (-1, None):
        yield case("_npi_concatenate", BLOCK, BLOCK, num_args=2, axis=axis)
    for op, axis in product(("stack", "_npi_stack"), (0, -1)):
        yield case(op, BLOCK, BLOCK, num_args=2, axis=axis)
    yield case("SliceChannel", BLOCK, num_outputs=3, squeeze_axis=True, outputs=3, dynamic=(0,))
    yield case("SliceChannel", BLOCK, num_outputs=2, axis=-1, outputs=2, dynamic=(2,))
    yield case("_split_v2", BLOCK, indices=(0, 1, 3), axis=2, outputs=3, dynamic=(2,))
    yield case("_split_v2", BLOCK, indices=(), sections=3, squeeze_axis=True, outputs=3)
    yield case("_split_v2", (2, 7), indices=(), sections=3, outputs=3, dynamic=(1,))


def slicing():
    yield case("slice", BLOCK, begin=(None, 1), end=(None, 9), dynamic=(0, 1))
    yield case("slice", BLOCK, begin=(None, -1, 0), end=(None, 0, -1), step=(-1, -1, 2), dynamic=(0, 1))
    yield case("slice", BLOCK, begin=(None,), end=(None,))
    for begin, end in [(1, None), (-3, -1)]:
        yield case("slice_axis", BLOCK, axis=-1, begin=begin, end=end, dynamic=(2,))
    for axes in [(), (0, -1)]:
        yield case("slice_like", BLOCK, (1, 2, 3), axes=axes, dynamic=(1,))
    for op in ("reverse", "_npi_flip"):
        yield case(op, BLOCK, axis=(0, 2), dynamic=(0,))
    yield case("Embedding", INDICES, (4, 5), input_dim=4, output_dim=5, weights=1, dynamic=(0, 1))
    for mode, axis in product(("clip", "wrap"), (0, -1)):
        yield case("take", BLOCK, INDICES, axis=axis, mode=mode, dynamic=(0, 2))
        yield case("pick", BLOCK, INDICES, mode=mode, keepdims=axis == 0, dynamic=(2,))
    yield case("take", BLOCK, np.array([1, 0], "int32"), mode="raise")
    yield case("pick", (2, 4, 3), INDICES[:, None], axis=1)
    yield case("one_hot", INDICES, depth=4, dynamic=(0,))
    yield case("one_hot", INDICES, depth=3, on_value=5, off_value=-1, dtype="int32")
    yield case("gather_nd", BLOCK, np.array([[[0, 1, 1]], [[2, 0, -1]]], "float32"), dynamic=(0,))


def products():
    for a, b in product((False, True), repeat=2):
        flags = {"transpose_a": a, "transpose_b": b}
        yield case("dot", (3, 2, 3), (3, 4, 3), dynamic=(0, 1, 2), **flags)
        yield case("batch_dot", (2, 3, 3), (2, 3, 3), **flags)
        yield case("_linalg_gemm2", (2, 2, 3, 3), (2, 2, 3, 3), alpha=1 + a, **flags)
    for op, shapes in product(("dot", "_np_dot", "_npi_dot", "_npi_matmul"), [[(3,), (3,)], [BLOCK, (4, 2)]]):
        yield case(op, *shapes)
    for op in ("_np_dot", "_npi_matmul"):
        yield case(op, BLOCK, (2, 4, 5), dynamic=(1,))


def creation():
    for op in ("_zeros", "_ones", "_npi_zeros", "_npi_ones"):
        yield case(op, shape=(2, 3), dtype="float32")
    yield case("_full", shape=(2,), value=7, dtype="int32")
    for op in ("zeros_like", "ones_like", "_np_zeros_like", "_np_ones_like", "shape_array", "size_array"):
        yield case(op, WHOLE, dynamic=(0, 2))
    yield case("_npi_full_like", BLOCK, fill_value=2.5, dynamic=(0,))
    yield case("_arange", start=4)
    yield case("_arange", start=1, stop=3, step=0.3, repeat=2)
    yield case("_npi_arange", start=5, stop=0, step=-2, dtype="int32")
    for axis in (None, -1):
        yield case("_contrib_arange_like", BLOCK, axis=axis, start=1, step=0.5, dynamic=(0, 2))


def cases():
    for family in (elementwise, arithmetic, reductions, reshaping, rearranging, slicing, products, creation):
        yield from family()


@pytest.mark.judge
@pytest.mark.parametrize("env", ["mx16", "mx19", "mx20"])
def test_operators_compute_what_mxnet_does(env, tmp_path):
    assert_like_mxnet((c for c in cases() if RELEASES.get(c.op, "mx19") == env), tmp_path, env)


@pytest.mark.parametrize(
    ("refused", "cause"),
    [
        (case("exp", WHOLE), "an input of type int32"),
        (case("_mul_scalar", WHOLE, scalar=0.5), "an input of type int32"),
        (case("_plus_scalar", WHOLE, scalar=1e12), "does not fit int32"),
        (case("_npi_add", WHOLE, WHOLE.astype("int64")), "a mix of int32 and int64"),
        (case("Cast", BLOCK, dtype="text"), "dtype cannot be 'text'"),
        (case("Reshape", BLOCK, shape=(-4, 1, 2, -1)), "a -1 after a -2 or a -4"),
        (case("_np_reshape", BLOCK, newshape=(-1,), order="F"), "order=F"),
        (case("squeeze", BLOCK, dynamic=(0,)), "names no axis"),
        (case("norm", BLOCK, ord=3), "ord=3"),
        (case("_np_sum", BLOCK, initial=1), "initial=1"),
        (case("_linalg_gemm2", (3, 2, 3), (3, 2, 3), axis=0), "axis=0"),
    ],
    ids=lambda value: getattr(value, "op", ""),
)
def test_what_cannot_be_exact_is_refused(refused, cause, tmp_path):
    fed = write_case(refused, tmp_path / "case", np.random.default_rng(0))
    shapes = {n: [None if a in refused.dynamic else size for a, size in enumerate(x.shape)] for n, x in fed.items()}
    with pytest.raises(ExportError, match=cause):
        ci.load(tmp_path / "case/model-symbol.json").export(tmp_path / "m.onnx", inputs=shapes)
