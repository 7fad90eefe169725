"""Operators that an older opset lacks, spelt out in simpler ones of the model's own opset."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from ....wire.protobuf import Message, remove_from
from ..tensors import graphs
from .site import BFLOAT16, FLOAT, FLOAT16, INT64, NoOlderFormError, Site


def expand(site: Site, schema: Any) -> None:
    """Ours where the standard's definition loses precision or does not suit old releases, and else that definition."""
    if own := _OWN.get(site.node.op_type):
        own(site)
    else:
        _as_defined(site, schema)


def _gelu(site: Site) -> None:
    given = site.element_type()
    wide = FLOAT if given in (FLOAT16, BFLOAT16) else given
    x = site.cast(site.input(0), given, wide)
    if site.get("approximate", "none") == "tanh":
        cube = site.add("Mul", site.add("Mul", x, x), x)
        inner = site.add("Add", x, site.add("Mul", cube, site.constant(0.044715, wide)))
        curve = site.add("Tanh", site.add("Mul", inner, site.constant(math.sqrt(2 / math.pi), wide)))
    else:
        curve = site.add("Erf", site.add("Div", x, site.constant(math.sqrt(2), wide)))
    doubled = site.add("Mul", x, site.add("Add", curve, site.constant(1, wide)))
    _finish(site, site.cast(site.add("Mul", doubled, site.constant(0.5, wide)), wide, given))


def _finish(site: Site, result: str) -> None:
    """The last node, which gives `result`, takes over the first output."""
    assert site.added[-1].output == [result]
    site.added[-1].output[0] = site.node.output[0]


def _mean(site: Site, x: str, axes: Sequence[int]) -> str:
    if site.opset < 18:
        return site.add("ReduceMean", x, axes=axes)
    return site.add("ReduceMean", x, site.constant(axes))


def _statistics_type(site: Site) -> int:
    """ONNX Runtime keeps float64, whatever stash_type says."""
    given = site.element_type()
    return FLOAT if given in (FLOAT16, BFLOAT16) else given


def _spread(site: Site, x: str, axes: Sequence[int], element: int) -> str:
    """The root of the mean square."""
    epsilon = site.constant(site.get("epsilon", 1e-5), element)
    return site.add("Sqrt", site.add("Add", _mean(site, site.add("Mul", x, x), axes), epsilon))


def _last_axes(site: Site) -> list[int]:
    first = site.get("axis", -1)
    return list(range(first if first < 0 else first - site.rank(), 0))


def _layer_normalization(site: Site) -> None:
    given, wide, axes = site.element_type(), _statistics_type(site), _last_axes(site)
    x = site.cast(site.input(0), given, wide)
    centred = site.add("Sub", x, mean := _mean(site, x, axes))
    spread = _spread(site, centred, axes, wide)
    y = site.add("Mul", site.add("Div", centred, spread), site.cast(site.input(1), given, wide))
    if site.input(2):
        y = site.add("Add", y, site.cast(site.input(2), given, wide))
    _finish(site, site.cast(y, wide, given))
    mean_name, inverse_name = [*site.node.output, "", ""][1:3]
    if mean_name:
        site.add("Cast", mean, into=mean_name, to=site.get("stash_type", FLOAT))
    if inverse_name:
        site.add("Cast", site.add("Reciprocal", spread), into=inverse_name, to=site.get("stash_type", FLOAT))


def _rms_normalization(site: Site) -> None:
    wide, scale_type = _statistics_type(site), site.element_type(1)
    x = site.cast(site.input(0), site.element_type(), wide)
    normal = site.add("Div", x, _spread(site, x, _last_axes(site), wide))
    _finish(site, site.add("Mul", site.cast(normal, wide, scale_type), site.input(1)))


def _group_normalization(site: Site) -> None:
    """Scale and bias are by channel from opset 21 on, and before that by group."""
    given, wide, is_by_channel = site.element_type(), _statistics_type(site), site.opset >= 21
    x = site.cast(site.input(0), given, wide)
    shape = site.add("Shape", x)
    groups = site.add("Reshape", x, site.constant([0, site.get("num_groups", 1), -1]))
    centred = site.add("Sub", groups, _mean(site, groups, [2]))
    y = site.add("Div", centred, _spread(site, centred, [2], wide))
    if is_by_channel:
        y = site.add("Reshape", site.add("Reshape", y, shape), site.constant([0, 0, -1]))
    for op, position in (("Mul", 1), ("Add", 2)):
        column = site.add("Reshape", site.cast(site.input(position), given, wide), site.constant([-1, 1]))
        y = site.add(op, y, column)
    _finish(site, site.cast(site.add("Reshape", y, shape), wide, given))


def _affine_grid(site: Site) -> None:
    """The sum of each axis's positions, from -1 to 1, times its column of theta. The last column is the shift."""
    element, axes = site.element_type(), (site.shape(0) or [None] * 3)[1]
    if axes is None:
        if (length := (site.shape(1) or [None])[0]) is None:
            raise NoOlderFormError("with an unknown number of axes")
        axes = length - 2
    one, two = site.constant(1, element), site.constant(2, element)

    def column(k: int) -> str:
        values = site.add("Gather", site.input(0), site.constant(k), axis=2)
        return site.add("Reshape", values, site.constant([-1, *[1] * axes, axes]))

    grid = column(axes)
    for k in range(axes):  # from the innermost
        size = site.add("Gather", site.input(1), site.constant(axes + 1 - k))
        steps = site.cast(site.add("Range", site.constant(0), size, site.constant(1)), INT64, element)
        doubled, extent = site.add("Mul", steps, two), site.cast(size, INT64, element)
        if site.get("align_corners"):
            share = site.add("Div", doubled, site.add("Max", site.add("Sub", extent, one), one))
        else:
            share = site.add("Div", site.add("Add", doubled, one), extent)
        positions = site.add("Reshape", site.add("Sub", share, one), site.constant([-1, *[1] * (k + 1)]))
        grid = site.add("Add", grid, site.add("Mul", positions, column(k)))
    _finish(site, grid)


_OWN: dict[str, Callable[[Site], None]] = {
    "AffineGrid": _affine_grid,
    "Gelu": _gelu,
    "GroupNormalization": _group_normalization,
    "LayerNormalization": _layer_normalization,
    "RMSNormalization": _rms_normalization,
}


def _definition(site: Site, schema: Any) -> Message:
    onnx, node = site.onnx, site.node
    if versions := [v for v in schema.function_opset_versions if v <= site.opset]:
        return onnx.FunctionProto.FromString(schema.get_function_with_opset_version(max(versions)))
    if not (versions := [v for v in schema.context_dependent_function_opset_versions if v <= site.opset]):
        raise NoOlderFormError("")
    types = [
        onnx.helper.make_tensor_type_proto(site.element_type(k), site.shape(k)).SerializeToString() if name else b""
        for k, name in enumerate(node.input)
    ]
    try:
        data = schema.get_context_dependent_function_with_opset_version(max(versions), node.SerializeToString(), types)
    except (ValueError, RuntimeError, onnx.shape_inference.InferenceError):
        data = b""
    if not (function := onnx.FunctionProto.FromString(data)).node:
        raise NoOlderFormError("with these inputs and attributes")
    return function


def _as_defined(site: Site, schema: Any) -> None:
    node, function = site.node, _definition(site, schema)
    names: dict[str, str] = {
        "": "",
        **dict.fromkeys(function.input, ""),
        **dict(zip(function.input, node.input, strict=False)),
    }
    names |= {formal: name for formal, name in zip(function.output, node.output, strict=False) if name}
    settings = {name: each.default_value for name, each in schema.attributes.items() if each.default_value.type}
    settings |= {each.name: each for each in node.attribute}

    def outer(name: str) -> str:
        if name not in names:
            names[name] = site.fresh(f"{node.output[0]}/{name}")
        return names[name]

    for graph in graphs(function):
        if graph is not function:
            for value in (*graph.input, *graph.output, *graph.initializer, *graph.value_info):
                value.name = outer(value.name)
        for inner in graph.node:
            inner.input[:], inner.output[:] = list(map(outer, inner.input)), list(map(outer, inner.output))
            inner.name = site.fresh(f"{inner.output[0]}/node")
            remove_from(inner.attribute, lambda each: bool(each.ref_attr_name) and each.ref_attr_name not in settings)
            for attribute in (each for each in inner.attribute if each.ref_attr_name):
                name = attribute.name
                attribute.CopyFrom(settings[attribute.ref_attr_name])
                attribute.name = name
    site.added += function.node
