"""The names of a Diffusers model's weights as a tree, and which of the library's common layouts they follow."""

import re
from collections import defaultdict
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

from ...core.tensor import Shape
from ..model import Model

Layout = Literal["unet", "autoencoder", "other"]

# The loader renames these itself.
_OLD_ATTENTION = re.compile(r"(attentions\.\d+\.)(query|key|value|proj_attn)\.")
_NEW_NAMES = {"query": "to_q.", "key": "to_k.", "value": "to_v.", "proj_attn": "to_out.0."}

# A model with any other part may well give the same keys of its config another meaning.
_UNET_PARTS = {
    *("conv_in", "down_blocks", "mid_block", "up_blocks", "conv_norm_out", "conv_out"),
    *("time_proj", "time_embedding", "class_embedding", "add_embedding", "encoder_hid_proj"),
    *("controlnet_cond_embedding", "controlnet_down_blocks", "controlnet_mid_block"),
}
_AUTOENCODER_PARTS = {"encoder", "decoder", "quant_conv", "post_quant_conv", "quantize", "bn"}


class Weights:
    """A scope is a name up to one of its dots, and the whole model's is empty."""

    def __init__(self, model: Model) -> None:
        self.shapes: dict[str, Shape] = {
            _OLD_ATTENTION.sub(lambda old: old[1] + _NEW_NAMES[old[2]], tensor.name): tensor.shape or ()
            for tensor in model.weights.tensors
        }
        self._config = model.config

    @cached_property
    def children(self) -> dict[str, set[str]]:
        found = defaultdict[str, set[str]](set)
        for name in self.shapes:
            while name:
                name, _, last = name.rpartition(".")
                if last in found[name]:
                    break
                found[name].add(last)
        return dict(found)

    @cached_property
    def layout(self) -> Layout:
        """The first two are the 2D U-Nets, with their ControlNets, and the autoencoders made of the same blocks."""
        if not {"block_out_channels", "down_block_types"} <= self._config.keys():
            return "other"
        parts = self.children.get("", set())
        if parts <= _UNET_PARTS and self._has_plain_blocks("down_blocks"):
            return "unet"
        is_symmetric = "down_block_out_channels" not in self._config
        if parts <= _AUTOENCODER_PARTS and is_symmetric and self._has_plain_blocks("encoder.down_blocks"):
            return "autoencoder"
        return "other"

    def _has_plain_blocks(self, scope: str) -> bool:
        return self.rank(f"{scope}.0.resnets.0.conv1.weight") == 4

    def has(self, scope: str) -> bool:
        return scope in self.children or scope in self.shapes

    def count(self, scope: str) -> int:
        """The items of a list of modules."""
        return sum(child.isdecimal() for child in self.children.get(scope, ()))

    def rank(self, name: str) -> int:
        return len(self.shapes.get(name, ()))

    def size(self, name: str, axis: int) -> int | None:
        return self.shapes[name][axis] if axis < self.rank(name) else None


_TREES = WeakKeyDictionary[Model, Weights]()


def weights_of(model: Model) -> Weights:
    if model not in _TREES:
        _TREES[model] = Weights(model)
    return _TREES[model]
