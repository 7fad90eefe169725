"""Convolutions, pooling, norms, activations and resizing, exported to ONNX."""

from itertools import product

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import ExportError
from tests.mxnet.onnx_cases import Case, assert_like_mxnet, write_case

IMAGE = (2, 4, 7, 6)
OPEN = (0, 2, 3)


def drawn(rng, low, high, count):
    return tuple(rng.integers(low, high + 1, count).tolist())


def convolutions():
    rng = np.random.default_rng(1)
    for op, count, groups in product(("Convolution", "Deconvolution"), (1, 2, 3), (1, 2)):
        kernel, stride = drawn(rng, 1, 3, count), drawn(rng, 1, 3, count)
        settings = {"kernel": kernel, "stride": stride, "pad": drawn(rng, 0, 1, count), "num_filter": 6}
        settings |= {"dilate": drawn(rng, 1, 1 + (count < 3), count), "num_group": groups, "no_bias": groups == 1}
        weight = (6, 4 // groups, *kernel)
        if op == "Deconvolution":
            settings["adj"], weight = tuple(step - 1 for step in stride), (4, 6 // groups, *kernel)
        inputs = [(2, 4, *drawn(rng, 5, 8, count)), weight, (6,)][: 1 + groups]
        yield Case(op, settings, inputs, 1, dynamic=(0, 2))
    yield Case("Convolution_v1", {"kernel": (3, 2), "num_filter": 2, "pad": (1, 0)}, [IMAGE, (2, 4, 3, 2), (2,)], 1)
    for shape, settings, features in [
        ((3, 5), {}, 5),
        ((3, 2, 5), {}, 10),
        ((3, 2, 5), {"flatten": False}, 5),
        ((3,), {}, 1),
    ]:
        yield Case("FullyConnected", {"num_hidden": 4} | settings, [shape, (4, features), (4,)], 1, dynamic=(0,))
    yield Case("FullyConnected", {"num_hidden": 4, "no_bias": True, "flatten": 0}, [IMAGE, (4, 6)], 1)


def poolings():
    rng = np.random.default_rng(2)
    kinds = [{"pool_type": kind} for kind in ("max", "avg", "sum")] + [{"pool_type": "avg", "count_include_pad": False}]
    norms = [{"pool_type": "lp", "p_value": power} for power in (1, 2, 3)]
    for kind, convention, count in product(kinds, ("valid", "full"), (1, 2, 3)):
        kernel = drawn(rng, 2 + (count == 3), 4, count)
        window = {"kernel": kernel, "stride": drawn(rng, 1, 3 - (count == 3), count), "pad": drawn(rng, 0, 1, count)}
        shape = (2, 3, *drawn(rng, 5, 9, count))
        yield Case("Pooling", kind | window | {"pooling_convention": convention}, [shape], dynamic=range(2, 2 + count))
    # The last window lies in the padding on one axis, and wholly beyond it on the other.
    beyond = {"kernel": (2, 1), "stride": (2, 3), "pad": (1, 0), "pooling_convention": "full", "layout": "NHWC"}
    overhanging = {"kernel": (3, 3), "stride": (2, 2), "pad": (1, 1), "pooling_convention": "full"}
    for kind in kinds + norms:
        yield Case("Pooling", kind | beyond, [(2, 5, 6, 3)], dynamic=(1, 2))
        yield Case("Pooling", kind | overhanging, [IMAGE])
        yield Case("Pooling", kind | {"global_pool": True, "kernel": (2, 2), "pad": (1, 1)}, [IMAGE], dynamic=OPEN)
    for kind in kinds[:3]:
        yield Case("Pooling_v1", kind | overhanging, [IMAGE], dynamic=OPEN)
    yield Case("Pooling", {"global_pool": True, "layout": "NDHWC"}, [(2, 3, 4, 5, 6)])
    for size in [(), 1, (7, 3), 3, (2, 5), (9, 13)]:
        yield Case("_contrib_AdaptiveAvgPooling2D", {"output_size": size}, [IMAGE], dynamic=OPEN)


def normalizations():
    def statistics(size):
        return [(size,), (size,), (size,), np.linspace(0.001, 2, size, dtype="float32")]

    for axis, fixed in product((1, -1, 0, -3), ({}, {"fix_gamma": False, "eps": 2e-5, "momentum": 0.5})):
        yield Case("BatchNorm", {"axis": axis} | fixed, [IMAGE, *statistics(IMAGE[axis])], 1, dynamic=(2,))
    yield Case("BatchNorm", {}, [(3, 4), *statistics(4)], 1, dynamic=(0,))
    halves = np.linspace(-2, 2, 48, dtype="float16").reshape(2, 4, 3, 2)
    yield Case("BatchNorm", {"fix_gamma": False}, [halves, *statistics(4)], 1, tolerance=2e-3)
    for op, settings in [
        ("BatchNorm_v1", {}),
        ("_contrib_SyncBatchNorm", {"key": "a", "ndev": 1, "fix_gamma": False}),
        ("_contrib_BatchNormWithReLU", {"fix_gamma": False}),
    ]:
        yield Case(op, settings, [IMAGE, *statistics(4)], 1, dynamic=OPEN)
    for axis in (-1, 1, 2):
        yield Case("LayerNorm", {"axis": axis, "eps": 0.01}, [IMAGE, *[(IMAGE[axis],)] * 2], 1, dynamic=(0,))
    for shape in (IMAGE, (2, 4, 5)):
        yield Case("InstanceNorm", {}, [shape, (4,), (4,)], 1, dynamic=(0, 2))
        yield Case("GroupNorm", {"num_groups": 2}, [shape, (2,), (2,)], 1, dynamic=(0, 2))
    for mode in ("instance", "channel", "spatial"):
        yield Case("L2Normalization", {"mode": mode, "eps": 0.1}, [IMAGE], dynamic=OPEN)
    yield Case("LRN", {"nsize": 3}, [IMAGE], dynamic=OPEN)
    yield Case("LRN", {"nsize": 5, "alpha": 0.5, "beta": 0.6, "knorm": 1}, [IMAGE])


def activations():
    for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign"):
        yield Case("Activation", {"act_type": kind}, [IMAGE], dynamic=OPEN)
    for kind, settings in product(("leaky", "rrelu", "elu", "selu", "gelu"), ({}, {"slope": 0.7, "upper_bound": 0.9})):
        yield Case("LeakyReLU", {"act_type": kind} | settings, [(3, 5)])
    for shape, slopes in [((2, 4, 4, 4), 4), (IMAGE, 1), ((3, 4), 4), ((2, 4, 5), 4)]:
        yield Case("LeakyReLU", {"act_type": "prelu"}, [shape, (slopes,)], 1, dynamic=(0,))
    for mode, shape in [("instance", (3, 4)), ("instance", IMAGE), ("channel", IMAGE)]:
        yield Case("SoftmaxActivation", {"mode": mode}, [shape], dynamic=(0,))
    for op in ("softmax", "log_softmax", "softmin"):
        for settings in ({}, {"axis": 1, "temperature": 2.5}, {"axis": -2, "dtype": "float64"}):
            yield Case(op, settings, [IMAGE], dynamic=OPEN)
    lengths = np.array([[0, 1, 4], [3, 2, 4]], "int32")
    for axis, shape in [(-1, (2, 3, 4)), (1, (2, 4, 3))]:
        yield Case("softmax", {"axis": axis, "use_length": True}, [shape, lengths], dynamic=(1, 2))


def resamplings():
    scales = {"scale_height": 1.7, "scale_width": 0.6}
    sizes = [{"height": 11, "width": 4}, {"height": 1, "width": 9}, scales, scales | {"mode": "odd_scale"}]
    for settings, aligned in product(sizes, (True, False)):
        yield Case("_contrib_BilinearResize2D", settings | {"align_corners": aligned}, [IMAGE], dynamic=OPEN)
    for mode in ("to_even_down", "to_even_up", "to_odd_down", "to_odd_up"):
        yield Case("_contrib_BilinearResize2D", {"mode": mode}, [IMAGE], dynamic=OPEN)
    yield Case("_contrib_BilinearResize2D", {"mode": "like"}, [IMAGE, (2, 4, 9, 13)], dynamic=OPEN)
    for scale in (1, 2, 3):
        nearest = {"scale": scale, "sample_type": "nearest", "num_args": 1}
        yield Case("UpSampling", nearest, [IMAGE], dynamic=OPEN)
        learned = nearest | {"sample_type": "bilinear", "num_filter": 4, "num_args": 2}
        yield Case("UpSampling", learned, [IMAGE, (4, 1, *[2 * scale - scale % 2] * 2)], 1, dynamic=OPEN)
    for mode in ("concat", "sum"):
        several = {"scale": 2, "sample_type": "nearest", "num_args": 3, "multi_input_mode": mode}
        yield Case(
            "UpSampling", several, [(2, 3, 6, 3), (2, 3, 4, 2), (2, 3, 12, 6)], dynamic=(1,) * (mode == "concat")
        )
    for mode in ("constant", "edge", "reflect"):
        settings = {"mode": mode, "constant_value": 1.5, "pad_width": (0, 0, 0, 0, 1, 2, 3, 0)}
        yield Case("Pad", settings, [IMAGE], dynamic=OPEN)
    yield Case("Pad", {"mode": "reflect", "pad_width": (0, 0, 0, 0, 1, 2, 0, 1, 2, 2)}, [(1, 2, 3, 4, 5)])
    for place in ({"offset": (2, 1)}, {"center_crop": True}):
        yield Case("Crop", place | {"num_args": 1, "h_w": (4, 3)}, [IMAGE], dynamic=OPEN)
        yield Case("Crop", place | {"num_args": 2}, [IMAGE, (2, 1, 2, 5)], dynamic=OPEN)


def cases_of_1_4():
    """Those that 1.9 cannot run."""
    targeted = {"kernel": (3, 3), "stride": (2, 2), "num_filter": 2, "target_shape": (12, 11), "pad": (5, 5)}
    yield Case("Deconvolution", targeted, [IMAGE, (4, 2, 3, 3)], 1, dynamic=(0,))


def cases_of_2_0():
    for kind in ("log_sigmoid", "mish"):
        yield Case("Activation", {"act_type": kind}, [IMAGE], is_np=True)
    yield Case("GroupNorm", {"num_groups": 2}, [IMAGE, (4,), (4,)], 1, dynamic=OPEN, is_np=True)


FAMILIES = (convolutions, poolings, normalizations, activations, resamplings)


def cases():
    for family in FAMILIES:
        yield from family()


@pytest.mark.judge
def test_layers_compute_what_mxnet_does(tmp_path):
    assert_like_mxnet(cases(), tmp_path)


@pytest.mark.judge
@pytest.mark.parametrize(("env", "own_cases"), [("mx14", cases_of_1_4), ("mx20", cases_of_2_0)])
def test_layers_of_other_releases_compute_what_they_do(env, own_cases, tmp_path):
    assert_like_mxnet(own_cases(), tmp_path, env)


def exported(case, folder, shape):
    write_case(case, folder, np.random.default_rng(0))
    (folder / "inputs.npz").unlink()  # or it would be taken for the weights
    return ci.load(folder / "model-symbol.json").export(folder / "m.onnx", inputs={"in0": shape}).files[0]


@pytest.mark.parametrize("op", ["Convolution", "Deconvolution"])
def test_channels_last_is_the_same_convolution(op, tmp_path):
    """MXNet runs this layout only on a GPU."""
    onnxruntime = pytest.importorskip("onnxruntime")
    rng = np.random.default_rng(0)
    data, weight = (rng.normal(size=shape).astype("float32") for shape in (IMAGE, (4, 4, 3, 2)))
    results = []
    for layout, order in [("NCHW", (0, 1, 2, 3)), ("NHWC", (0, 2, 3, 1))]:
        settings = {"kernel": (3, 2), "stride": (2, 1), "num_filter": 4, "no_bias": True, "layout": layout}
        arrays = [np.ascontiguousarray(array.transpose(order)) for array in (data, weight)]
        file = exported(Case(op, settings, arrays, 1), tmp_path / layout, arrays[0].shape)
        results += onnxruntime.InferenceSession(file).run(None, {"in0": arrays[0]})
    np.testing.assert_allclose(results[0].transpose(0, 2, 3, 1), results[1], atol=1e-5)


@pytest.mark.judge
def test_adaptive_pooling_to_three_or_more_sizes_averages_the_whole_image_as_in_mxnet(tmp_path):
    sizes = [(2, 3, 4), (2, 2, 2, 2)]
    cases = [Case("_contrib_AdaptiveAvgPooling2D", {"output_size": size}, [IMAGE], dynamic=OPEN) for size in sizes]
    assert_like_mxnet(cases, tmp_path)


def test_the_same_convention_pads_only_the_end(tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    data = np.arange(8, dtype="float32").reshape(1, 1, 8)
    case = Case("Pooling", {"kernel": (3,), "stride": (2,), "pad": (0, 0, 0), "pooling_convention": "same"}, [data])
    session = onnxruntime.InferenceSession(exported(case, tmp_path / "model", (1, 1, None)))
    assert session.run(None, {"in0": data})[0].tolist() == [[[2, 4, 6, 7]]]  # as in MXNet 1.4 to 1.9


@pytest.mark.parametrize(
    ("op", "settings", "weights", "cause"),
    [
        ("Activation", {"act_type": "swish"}, [], "act_type cannot be 'swish'"),
        ("Pooling", {"kernel": (2, 2), "pool_type": "lp", "p_value": 4}, [], "only 1, 2 or 3"),
        ("Pooling", {"kernel": (2, 2), "pooling_convention": "ceil"}, [], "pooling_convention cannot be"),
        ("Pooling", {"kernel": (2, 2), "output_size": (2, 2)}, [], "no translation for output_size"),
        ("Deconvolution", {"kernel": (1, 1), "num_filter": 1, "target_shape": (7, 6)}, [(4, 1, 1, 1)], "fixed size"),
    ],
)
def test_what_cannot_be_exact_is_refused(op, settings, weights, cause, tmp_path):
    with pytest.raises(ExportError, match=cause):
        exported(Case(op, settings, [IMAGE, *weights], 1), tmp_path / "model", (2, 4, None, None))
