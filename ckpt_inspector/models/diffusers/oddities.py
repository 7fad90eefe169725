"""Where a U-Net or an autoencoder is not as the plain blocks would make it.

Some kinds of block are so by design, so this proves no fault. It only keeps the model from being said to load.
"""

import re
from collections.abc import Iterator

from .weights import Weights

_RESNET = re.compile(r"\.resnets\.\d+$")
_ATTENTION = re.compile(r"\.attentions\.\d+$")
_SAMPLER = re.compile(r"samplers\.\d+$")


def oddities(weights: Weights) -> list[str]:
    """Their scopes."""
    odd = [*_blocks(weights), *(scope for scope in weights.children if _is_odd(weights, scope))]
    if weights.has("conv_out") and not weights.has("conv_norm_out"):
        odd.append("conv_out")
    return odd + ["time_proj"] * weights.has("time_proj")


def _blocks(weights: Weights) -> Iterator[str]:
    """The way up mirrors the way down, with one more layer in each block."""
    is_unet = weights.layout == "unet"
    down, up = ("down_blocks", "up_blocks") if is_unet else ("encoder.down_blocks", "decoder.up_blocks")
    count = weights.count(down)
    for scope, sampler in ((down, "downsamplers"), (up, "upsamplers")):
        for at in range(weights.count(scope)):
            block, opposite = f"{scope}.{at}", f"{down}.{at if scope == down else count - 1 - at}"
            layers, attentions = weights.count(f"{opposite}.resnets") + (scope == up), f"{block}.attentions"
            depths = {weights.count(f"{attentions}.{n}.transformer_blocks") for n in range(weights.count(attentions))}
            widths = {weights.size(f"{each}.resnets.0.conv2.weight", 0) for each in (block, opposite)}
            if (
                weights.count(f"{block}.resnets") != layers
                or weights.count(attentions) not in (0, layers)
                or weights.has(f"{block}.{sampler}") != (at < count - 1)
                or len(widths) > 1
                or depths - {weights.count(f"{opposite}.attentions.0.transformer_blocks")}
            ):
                yield block


def _is_odd(weights: Weights, scope: str) -> bool:
    children, shapes = weights.children[scope], weights.shapes
    if _RESNET.search(scope):
        time = (weights.size(f"{scope}.conv1.weight", 0), weights.size("time_embedding.linear_2.weight", 0))
        return (
            not weights.has(f"{scope}.norm1.weight")
            or shapes.get(f"{scope}.time_emb_proj.weight", time) != time
            or ("conv_shortcut" in children and not weights.has(f"{scope}.conv_shortcut.bias"))
        )
    is_bare_attention = "to_q" in children and bool(_ATTENTION.search(scope))
    if is_bare_attention or scope.endswith(".attn1"):  # it attends to its own input, and keeps its width
        square = (weights.size(f"{scope}.to_q.weight", 1),) * 2
        return any(shapes.get(f"{scope}.to_{part}.weight") != square for part in "qkv") or (
            is_bare_attention and not all(weights.has(f"{scope}.to_{part}.bias") for part in "qkv")
        )
    return bool(_SAMPLER.search(scope)) and "conv" not in children
