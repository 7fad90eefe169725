"""Normalisation, and PReLU, which has a parameter for each channel too."""

from math import prod

import numpy as np

from ...core.tensor import known_shape
from ...translation.emitting import Refusal
from ..members import Arranged
from ..node import Node, Written, writes
from ..values import Value, in_memory, literal

_USUAL_EPSILON = 1e-5  # in ONNX and in PyTorch
_NO_BATCHES = in_memory("num_batches_tracked", np.zeros((), np.int64))


@writes("BatchNormalization")
def batch_normalisation(n: Node) -> Written:
    x, scale, bias, mean, variance = n.inputs
    if n.attribute("training_mode") or any(map(n.is_used, range(1, 5))):
        raise Refusal("has no translation in training mode")
    if not n.attribute("spatial", 1) and scale.shape and scale.rank > 1:
        raise Refusal("has no translation with spatial=0")
    epsilon = _epsilon(n)
    momentum = round(1 - n.attribute("momentum", 0.9), 7)  # ONNX weighs the old statistics, and PyTorch the new
    if x.shape is None or not 2 <= x.rank <= 5 or not _are_held(n, *n.inputs[1:]):
        mean_code, variance_code, *affine = (_like(x, value) for value in (mean, variance, scale, bias))
        return [f"F.batch_norm({x}, {mean_code}.detach(), {variance_code}.detach(), {', '.join(affine)}{epsilon})"]
    settings = epsilon + ("" if momentum == 0.1 else f", momentum={literal(momentum)}")
    layer = n.layer(
        f"nn.BatchNorm{max(x.rank - 2, 1)}d({_channels(scale)}{settings})",
        weight=scale,
        bias=bias,
        running_mean=mean,
        running_var=variance,
        num_batches_tracked=_NO_BATCHES,
    )
    return [f"{layer}({x})"]


@writes("InstanceNormalization")
def instance_normalisation(n: Node) -> Written:
    x, scale, bias = n.inputs
    if x.shape is None or not 3 <= x.rank <= 5 or not _are_held(n, scale, bias):
        return f"F.instance_norm({x}, weight={scale}, bias={bias}{_epsilon(n)})"
    call = f"nn.InstanceNorm{x.rank - 2}d({_channels(scale)}{_epsilon(n)}, affine=True)"
    return f"{n.layer(call, weight=scale, bias=bias)}({x})"


@writes("GroupNormalization")
def group_normalisation(n: Node) -> Written:
    x, scale, bias = n.inputs
    groups = literal(n.attribute("num_groups"))
    n.ignore("stash_type")
    if n.opset < 21:  # a scale and a bias for each group
        repeats = f"repeat_interleave({x}.shape[1] // {groups})"
        return f"F.group_norm({x}, {groups}, {scale}.{repeats}, {bias}.{repeats}{_epsilon(n)})"
    if not _are_held(n, scale, bias):
        return f"F.group_norm({x}, {groups}, {scale}, {bias}{_epsilon(n)})"
    return f"{n.layer(f'nn.GroupNorm({groups}, {_channels(scale)}{_epsilon(n)})', weight=scale, bias=bias)}({x})"


@writes("LayerNormalization", "RMSNormalization")
def layer_normalisation(n: Node) -> Written:
    (x, scale), bias, axis = n.inputs[:2], n.input(2), n.attribute("axis", -1)
    n.ignore("stash_type")
    is_layer = n.op == "LayerNormalization"
    epsilon = _epsilon(n) if is_layer else f", eps={literal(n.attribute('epsilon', _USUAL_EPSILON))}"
    axis = axis if axis < 0 else axis - x.rank
    sizes, normalised = known_shape(scale.shape), (x.shape or (None,) * -axis)[axis:]
    # A size of 1 may be broadcast. Any other has to be the input's.
    is_whole = sizes and len(sizes) == -axis and all(a > 1 or b == 1 for a, b in zip(sizes, normalised, strict=False))
    if sizes and is_whole and (bias is None or bias.shape == sizes) and _are_held(n, *n.inputs[1:]):
        settings = f"{literal(sizes[0] if len(sizes) == 1 else sizes)}{epsilon}"
        call = f"nn.LayerNorm({settings}{'' if bias else ', bias=False'})" if is_layer else f"nn.RMSNorm({settings})"
        return [f"{n.layer(call, weight=scale, bias=bias)}({x})"]
    normal = f"F.{'layer' if is_layer else 'rms'}_norm({x}, {x}.shape[{axis}:]{epsilon})"
    return [f"{normal} * {scale}" + (f" + {bias}" if bias else "")]


@writes("LRN")
def local_response_normalisation(n: Node) -> Written:
    x, size = n.inputs[0], n.attribute("size")
    alpha, beta, k = (literal(n.attribute(*each)) for each in (("alpha", 1e-4), ("beta", 0.75), ("bias", 1.0)))
    flip = "" if size % 2 else ".flip(1)"  # an even window reaches further up in ONNX, and further down in PyTorch
    return f"F.local_response_norm({x}{flip}, {literal(size)}, alpha={alpha}, beta={beta}, k={k}){flip}"


@writes("LpNormalization")
def unit_length(n: Node) -> Written:
    x, power, axis = n.inputs[0], literal(n.attribute("p", 2)), literal(n.attribute("axis", -1))
    return f"F.normalize({x}, p={power}, dim={axis}, eps=torch.finfo({x}.dtype).tiny)"


@writes("MeanVarianceNormalization")
def standardisation(n: Node) -> Written:
    if n.opset < 9:
        raise Refusal("has no translation before opset 9")
    x, over = n.inputs[0], f"dim={literal(tuple(n.attribute('axes', (0, 2, 3))))}, keepdim=True"
    return f"({x} - {x}.mean({over})) / ({x}.std({over}, correction=0) + 1e-9)"


@writes("PRelu")
def parametric_relu(n: Node) -> Written:
    x, slope = n.inputs
    return prelu_layer(n, x, slope) or f"torch.where({x} < 0, {x} * {slope}, {x})"


def prelu_layer(n: Node, x: Value, slope: Value) -> str | None:
    """It has one slope, or one for each index of the second axis."""
    sizes = known_shape(slope.shape)
    if sizes is None or x.shape is None or len(sizes) > x.rank or not slope.is_trainable:
        return None
    count, aligned = prod(sizes), (1,) * (x.rank - len(sizes)) + sizes
    weight = Arranged(slope, shape=(count,))
    if (count > 1 and aligned[1:2] != (count,)) or not n.can_hold(weight):
        return None
    return f"{n.layer(f'nn.PReLU({count})', weight=weight)}({x})"


def _epsilon(n: Node) -> str:
    return epsilon_keyword(n.attribute("epsilon", _USUAL_EPSILON))


def epsilon_keyword(epsilon: float) -> str:
    return "" if epsilon == _USUAL_EPSILON else f", eps={literal(epsilon)}"


def _are_held(n: Node, *values: Value) -> bool:
    return n.can_hold(*values) and all(value.dtype == n.inputs[0].dtype for value in values)


def _like(x: Value, value: Value) -> str:
    return value.code if value.dtype == x.dtype else f"{value}.to({x}.dtype)"


def _channels(value: Value) -> int:
    return prod(known_shape(value.shape) or ())
