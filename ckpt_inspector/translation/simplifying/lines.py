"""TensorFlow runs a layer of one dimension as one of two, on an image that is a single line. This undoes that."""

from ..emitting import OnnxNode
from .draft import Draft
from .layout import channels_first

_LAYERS = ("Conv", "ConvTranspose", "MaxPool", "AveragePool")


def gather_line(draft: Draft, node: OnnxNode) -> list[str] | None:
    axes = (node.op == "Squeeze" and draft.integers(node, 1)) or []
    if axes not in ([2], [3]):
        return None
    name, axis, layers = node.inputs[0], axes[0] - 2, list[OnnxNode]()
    while (layer := draft.producer(name, *_LAYERS)) and draft.uses[name] == 1 and _is_line(draft, layer, axis):
        name, layers = layer.inputs[0], [layer, *layers]
    if not layers or not (x := _line_of(draft, name, axis)):
        return None
    for layer in layers:
        weights = layer.inputs[1:]
        if weights and (shape := draft.fixed_shape(weights[0])):
            weights[0] = draft.reshaped(weights[0], [*shape[:2], shape[3 - axis]])
        # Each list has an entry for each axis, and `pads` two.
        lists = {key: value[1 - axis :: 2] for key, value in layer.attributes.items() if isinstance(value, list)}
        (x,) = draft.add_like(layer, [x, *weights], **lists)
    return [x]


def _line_of(draft: Draft, image: str, axis: int) -> str | None:
    """The sequence that got this spatial axis, before or after its channels were moved first."""
    turn = draft.producer(image, "Transpose")
    if turn and turn.attributes.get("perm") == channels_first(4):
        start = draft.producer(turn.inputs[0], "Unsqueeze")
        is_added = start and draft.integers(start, 1) in ([axis + 1], [axis - 3])
        return draft.transposed(start.inputs[0], channels_first(3)) if start and is_added else None
    start = draft.producer(image, "Unsqueeze")
    return start.inputs[0] if start and draft.integers(start, 1) == [axis + 2] else None


def _is_line(draft: Draft, layer: OnnxNode, axis: int) -> bool:
    kernel, pads = layer.attributes.get("kernel_shape", ()), layer.attributes.get("pads", ())
    has_weight = len(layer.inputs) == 1 or draft.fixed_shape(layer.inputs[1]) is not None
    return len(kernel) == 2 and kernel[axis] == 1 and not any(pads[axis::2]) and has_weight and len(layer.outputs) == 1
