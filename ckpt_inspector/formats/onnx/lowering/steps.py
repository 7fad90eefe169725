"""Takes a node back over each revision of its operator.

Most revisions only add types, or an attribute or input whose default is the old behaviour; the schemas tell that.
A revision that does more has a step here, which edits the node in place and may add nodes before it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .site import BFLOAT16, DOUBLE, FLOAT, FLOAT16, INT64, NoOlderFormError, Site

# Every revision from opset 16 up to these was read for changes of meaning. Later ones are refused.
REVIEWED = {"": 28, "ai.onnx.ml": 5}

_KEEP_ONE_ELEMENT = ("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum")

Step = Callable[[Site], None]
_STEPS: dict[tuple[str, int], Step] = {}


def _undoes(revision: int, *ops: str) -> Callable[[Step], Step]:
    def register(step: Step) -> Step:
        _STEPS.update({(op, revision): step for op in ops})
        return step

    return register


def step_back(site: Site, newer: Any, older: Any) -> None:
    """From one schema to the one before it."""
    node = site.node
    if newer.since_version > REVIEWED[newer.domain]:
        raise NoOlderFormError(f"as revised in opset {newer.since_version}, which ckpt_inspector does not know")
    if step := _STEPS.get((node.op_type, newer.since_version)):
        step(site)
    for name in {each.name for each in node.attribute} & (newer.attributes.keys() - older.attributes.keys()):
        default, value = newer.attributes[name].default_value, site.pop(name)
        usual = site.onnx.helper.get_attribute_value(default) if default.type else None
        if value != (usual.decode() if isinstance(usual, bytes) else usual):
            raise NoOlderFormError(f"with {name} {value}" if isinstance(value, str | int) else f"with {name}")
    for names, most, formals in (
        (node.input, older.max_input, newer.inputs),
        (node.output, older.max_output, newer.outputs),
    ):
        if extra := [formal.name for formal, name in zip(formals[most:], names[most:], strict=False) if name]:
            raise NoOlderFormError(f"with {extra[0]}")
        del names[most:]


def skip_idle_reduction(site: Site) -> None:
    """One over no axes becomes an Identity. Old releases take noop_with_empty_axes, and reduce everything even so."""
    node = site.node
    if node.op_type in _KEEP_ONE_ELEMENT and site.get("noop_with_empty_axes"):
        axes = site.value_of(site.input(1)) if site.input(1) else ()
        if axes is not None and not len(axes):
            node.op_type = "Identity"
            del node.input[1:], node.attribute[:]


def store_list_as_tensor(site: Site) -> None:
    """ONNX Runtime 1.10 gives a Constant's list of numbers the wrong shape."""
    for name, dtype in (("value_ints", np.int64), ("value_floats", np.float32)):
        if site.node.op_type == "Constant" and (values := site.pop(name)) is not None:
            site.set("value", site.onnx.numpy_helper.from_array(np.array(values, dtype)))


def require_types(site: Site, schema: Any) -> None:
    for names, formals in ((site.node.input, schema.inputs), (site.node.output, schema.outputs)):
        for position, name in enumerate(names if formals else ()):
            known = site.types.get(name)
            if known and known.text and known.text not in formals[min(position, len(formals) - 1)].types:
                raise NoOlderFormError(f"of {known.text}")


def _refuse(site: Site, name: str, *values: str) -> None:
    if (value := site.get(name)) in values:
        raise NoOlderFormError(f"with {name} {value}")


@_undoes(16, "RoiAlign")
def _roi_align(site: Site) -> None:
    """The new default is not the old behaviour."""
    if (mode := site.pop("coordinate_transformation_mode", "half_pixel")) != "output_half_pixel":
        raise NoOlderFormError(f"with coordinate_transformation_mode {mode}")


@_undoes(18, "ScatterElements", "ScatterND")
def _scatter(site: Site) -> None:
    _refuse(site, "reduction", "max", "min")


@_undoes(
    18, *(f"Reduce{kind}" for kind in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"])
)
def _reduce(site: Site) -> None:
    axes = site.integers(1, "axes") if site.input(1) else []
    del site.node.input[1:]
    if site.pop("noop_with_empty_axes", 0) and not axes:
        raise NoOlderFormError("over no axes")
    if axes:
        site.set("axes", axes)


@_undoes(18, "Split")
def _split(site: Site) -> None:
    """With num_outputs the last part may be smaller. The older Split has to be given such sizes."""
    if not (parts := site.pop("num_outputs")) or site.input(1):
        return
    axis, shape = site.get("axis", 0), site.shape()
    if shape and (size := shape[axis]) is not None:
        each = -(-size // parts)
        sizes = site.constant([each] * (parts - 1) + [size - each * (parts - 1)])
    else:
        whole = site.add("Gather", site.add("Shape", site.input(0)), site.constant([axis]))
        full = site.add("Div", site.add("Add", whole, site.constant([parts - 1])), site.constant([parts]))
        last = site.add("Sub", whole, site.add("Mul", full, site.constant([parts - 1])))
        sizes = site.add("Concat", *[full] * (parts - 1), last, axis=0)
    site.node.input[1:] = [sizes]


def _for_every_axis(site: Site, given: str, axes: list[int], rest: str, halves: int = 1) -> str:
    """Spreads a list for `axes`, or two `halves` of such, over all axes. `rest` has entries for every axis."""
    rank = site.rank()
    places, count = {axis % rank: position for position, axis in enumerate(axes)}, len(axes)
    picks = [
        half * count + places[axis] if axis in places else halves * count + half * rank + axis
        for half in range(halves)
        for axis in range(rank)
    ]
    return site.add("Gather", site.add("Concat", given, rest, axis=0), site.constant(picks))


@_undoes(18, "Pad")
def _pad_axes(site: Site) -> None:
    if site.input(3):
        zeros = site.constant([0] * 2 * site.rank())
        site.node.input[1] = _for_every_axis(site, site.input(1), site.integers(3, "axes"), zeros, halves=2)
        del site.node.input[3:]


@_undoes(19, "Pad")
def _pad_wrap(site: Site) -> None:
    """Each padded axis is gathered at positions that go round. The node itself is left to pad nothing."""
    if site.get("mode") != "wrap":
        return
    pads = site.integers(1, "mode wrap and pads")
    axes = site.integers(3, "axes") if site.input(3) else range(len(pads) // 2)
    if min(pads, default=0) < 0:
        raise NoOlderFormError("with mode wrap and negative pads")
    x = site.input(0)
    for axis, before, after in zip(axes, pads, pads[len(pads) // 2 :], strict=False):
        if before or after:
            size = site.add("Gather", site.add("Shape", x), site.constant(axis))
            end = site.add("Add", size, site.constant(after))
            positions = site.add("Range", site.constant(-before), end, site.constant(1))
            x = site.add("Gather", x, site.add("Mod", positions, size), axis=axis)
    site.node.op_type, site.node.input[:] = "Identity", [x]
    site.pop("mode")


@_undoes(18, "Resize")
def _resize_axes(site: Site) -> None:
    if not site.input(3):
        site.pop("keep_aspect_ratio_policy")  # which only bears on sizes
    if site.get("mode", "nearest") == "nearest":
        site.pop("antialias")  # which only bears on interpolation
    if not (axes := site.pop("axes")):
        return
    if site.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise NoOlderFormError("with axes and a region")
    if site.input(3):
        site.node.input[3] = _for_every_axis(site, site.input(3), axes, site.add("Shape", site.input(0)))
    else:
        site.node.input[2] = _for_every_axis(site, site.input(2), axes, site.constant([1] * site.rank(), FLOAT))


@_undoes(19, "Resize")
def _resize_symmetric(site: Site) -> None:
    _refuse(site, "coordinate_transformation_mode", "half_pixel_symmetric")


@_undoes(18, "LpPool")
@_undoes(19, "AveragePool")
def _undilated(site: Site) -> None:
    if set(site.get("dilations", ())) <= {1}:
        site.pop("dilations")


@_undoes(22, "AveragePool", "MaxPool")
def _last_window(site: Site) -> None:
    """Under ceil_mode, a window that would start in the padding at the end is left out since opset 22."""
    if not site.get("ceil_mode") or site.get("auto_pad", "NOTSET").startswith("SAME"):
        return
    kernel, shape = site.get("kernel_shape"), site.shape()
    ones, pads = [1] * len(kernel), site.get("pads", [0] * 2 * len(kernel))
    for axis, (width, stride, dilation) in enumerate(
        zip(kernel, site.get("strides", ones), site.get("dilations", ones), strict=False)
    ):
        reach, before, after = (width - 1) * dilation + 1, pads[axis], pads[axis + len(kernel)]
        size = shape[2 + axis] if shape else None
        if after + stride > reach and (
            size is None or -((reach - size - before - after) // stride) * stride >= size + before
        ):
            raise NoOlderFormError("with ceil_mode and a last window that may start in the padding")


@_undoes(19, "Cast", "CastLike", "QuantizeLinear")
def _saturate(site: Site) -> None:
    site.pop("saturate")  # which only bears on types that the older opset refuses anyway


@_undoes(24, "Cast", "CastLike")
def _round_mode(site: Site) -> None:
    site.pop("round_mode")  # likewise


@_undoes(27, "Range")
def _stash_type(site: Site) -> None:
    site.pop("stash_type")  # likewise


@_undoes(20, "DFT")
def _dft(site: Site) -> None:
    """The default axis was 1, and is now the last of the signal."""
    (axis,) = site.integers(2, "an axis") if site.input(2) else [-2]
    site.set("axis", axis if axis >= 0 else axis + site.rank())
    del site.node.input[2:]


@_undoes(20, "GridSample")
def _grid_sample(site: Site) -> None:
    if len(site.shape(0) or ()) != 4 and site.rank(1) != 4:
        raise NoOlderFormError("of other than two spatial axes")
    mode = site.get("mode", "linear")
    site.set("mode", {"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode))


@_undoes(21, "QuantizeLinear")
def _quantised_type(site: Site) -> None:
    """It used to be told by the zero point alone."""
    if (element := site.pop("output_dtype", 0)) and not site.input(2):
        zero = site.onnx.helper.make_tensor("zero", INT64, [1], [0])
        zeros = site.add("ConstantOfShape", site.add("Shape", site.input(1)), value=zero)
        site.node.input[2:] = [site.cast(zeros, INT64, element)]


@_undoes(23, "QuantizeLinear", "DequantizeLinear")
def _type_of_the_scale(site: Site) -> None:
    """The older ones compute in the scale's type."""
    name = "precision" if site.node.op_type == "QuantizeLinear" else "output_dtype"
    if site.get(name) and site.get(name) == site.element_type(1):
        site.pop(name)


@_undoes(28, "Mod")
def _mod(site: Site) -> None:
    if not site.get("fmod") and site.element_type() in (FLOAT, FLOAT16, DOUBLE, BFLOAT16):
        raise NoOlderFormError("of floats with fmod 0")
