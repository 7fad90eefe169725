"""The shapes of the output and the weights of the common layers. None stands for a shape or a size that is unknown."""

import re
from collections.abc import Sequence
from math import prod

from .outcome import Entry

Sizes = tuple[int | None, ...]

_CONVOLUTION = re.compile(r"(Depthwise|Separable|)Conv[123]D(Transpose|)")
_KEEPS_SHAPE = re.compile(
    r"Activation|(Leaky|P|Thresholded)?ReLU|ELU|Softmax|\w*Dropout([123]D)?|GaussianNoise|Masking|Identity"
    r"|(Batch|Layer|Group|Unit)?Normalization"
)
_ELEMENTWISE = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum")
_GATES = {"SimpleRNN": 1, "GRU": 3, "LSTM": 4}


def weight_shapes(entry: Entry, given: Sizes | None) -> list[Sizes] | None:
    """In the order of storing. `given` is the shape of the layer's input."""
    kind, config = entry["class_name"], entry["config"]
    if config.get("lora_rank") or "Quantized" in str(config.get("dtype")) or "DTypePolicyMap" in str(config):
        return None
    if "PReLU" in str(config.get("activation")):  # its weights are stored with the layer's own
        return None
    width, biases = given[-1] if given else None, int(config.get("use_bias", True))
    if kind == "Dense":
        return [(width, config["units"]), *[(config["units"],)] * biases]
    if kind == "Embedding":
        return [(config["input_dim"], config["output_dim"])]
    if kind in ("BatchNormalization", "LayerNormalization"):
        axes = config["axis"] if isinstance(config["axis"], list) else [config["axis"]]
        if len(axes) != 1 or any(map(config.get, ("renorm", "virtual_batch_size", "rms_scaling"))):
            return None
        count = config["center"] + config["scale"] + 2 * (kind == "BatchNormalization")
        return [(given[axes[0]] if given else None,)] * count
    if kind in _GATES:
        gates = _GATES[kind] * config["units"]
        bias = (2, gates) if kind == "GRU" and config["reset_after"] else (gates,)
        return [(width, gates), (config["units"], gates), *[bias] * biases]
    if kind == "TimeDistributed":
        return weight_shapes(config["layer"], given and given[1:])
    if kind == "Bidirectional":
        both = [weight_shapes(each, given) for each in _directions(config)]
        return both[0] + both[1] if both[0] and both[1] and both[0] == both[1] else None
    if found := _CONVOLUTION.fullmatch(kind):
        width = given[1] if given and config.get("data_format") == "channels_first" else width
        *kernels, offsets = _convolution_weights(found[1] or found[2], config, width)
        return [*kernels, *[offsets] * biases]
    return None


def _convolution_weights(variant: str, config: Entry, width: int | None) -> list[Sizes]:
    window, filters = config["kernel_size"], config.get("filters")
    if variant == "Transpose":
        return [(*window, filters, width), (filters,)]
    if not variant:
        return [(*window, width and width // config.get("groups", 1), filters), (filters,)]
    depthwise, spread = (*window, width, config["depth_multiplier"]), width and width * config["depth_multiplier"]
    if variant == "Depthwise":
        return [depthwise, (spread,)]
    return [depthwise, (*[1] * len(window), spread, filters), (filters,)]


def _directions(config: Entry) -> tuple[Entry, Entry]:
    return config["layer"], config.get("backward_layer") or config["layer"]


def output_shape(entry: Entry, inputs: Sequence[Sizes | None]) -> Sizes | None:
    """That of the first output."""
    kind, config = entry["class_name"], entry["config"]
    if _CONVOLUTION.fullmatch(kind):  # its rank and filters are known, whatever it is given
        inputs = [each or (None,) * (len(config["kernel_size"]) + 2) for each in inputs]
    known = [each for each in inputs if each]
    if not known or len(known) < len(inputs) or config.get("data_format") == "channels_first":
        return None
    first = known[0]
    if _KEEPS_SHAPE.fullmatch(kind) or (kind == "Rescaling" and "__" not in str(config) and "[" not in str(config)):
        return first
    if kind in _ELEMENTWISE and len(set(map(len, known))) == 1:
        return tuple(None if None in sizes else max(sizes) for sizes in zip(*known, strict=True))
    if kind == "Concatenate":
        axis = config["axis"] % len(first)
        sizes = [size for each in known if (size := each[axis])]
        return (*first[:axis], sum(sizes) if len(sizes) == len(known) else None, *first[axis + 1 :])
    if kind == "Dense":
        return (*first[:-1], config["units"])
    if kind == "Embedding":
        return (*first, config["output_dim"])
    if kind == "Flatten":
        return (None, None if None in first[1:] else prod(filter(None, first[1:])))
    if kind == "Reshape":
        return (None, *(None if size == -1 else size for size in config["target_shape"]))
    if kind in _GATES and not config.get("time_major"):
        return (*first[: 2 if config["return_sequences"] else 1], config["units"])
    if kind == "Bidirectional" and config["merge_mode"] == "concat":
        both = [output_shape(each, [first]) for each in _directions(config)]
        return output_shape({"class_name": "Concatenate", "config": {"axis": -1}}, both)
    return _picture_shape(kind, config, first)


def _picture_shape(kind: str, config: Entry, given: Sizes) -> Sizes | None:
    batch, *sizes, width = given
    if re.fullmatch(r"Global(Max|Average)Pooling[123]D", kind):
        return (batch, *[1] * len(sizes) * config.get("keepdims", False), width)
    if re.fullmatch(r"(Max|Average)Pooling[123]D", kind):
        return (batch, *_slid(sizes, config["pool_size"], config), width)
    if re.fullmatch(r"(ZeroPadding|Cropping|UpSampling)[123]D", kind):
        return (batch, *[None] * len(sizes), width)
    if found := _CONVOLUTION.fullmatch(kind):
        (filters,) = _convolution_weights(found[1] or found[2], config, width)[-1]
        return (batch, *([None] * len(sizes) if found[2] else _slid(sizes, config["kernel_size"], config)), filters)
    return None


def _slid(sizes: Sequence[int | None], window: Sequence[int], config: Entry) -> list[int | None]:
    """The number of a window's positions along each axis."""
    rates = config.get("dilation_rate") or [1] * len(sizes)
    lost = [(width - 1) * rate * (config["padding"] == "valid") for width, rate in zip(window, rates, strict=True)]
    return [size and -((gone - size) // step) for size, gone, step in zip(sizes, lost, config["strides"], strict=True)]
