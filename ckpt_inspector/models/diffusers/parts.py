"""The parts that the blocks of a U-Net or an autoencoder always have together, and so those that are absent."""

import re
from collections.abc import Iterator

from .weights import Weights

# For the scopes that match: where one of these parts is, all are.
_TOGETHER = [
    (re.compile(pattern), set(parts.split()))
    for pattern, parts in (
        (r"^$", "conv_in down_blocks time_embedding"),
        (r"^$", "up_blocks conv_out"),
        (r"^$", "encoder decoder"),
        (r"^encoder$", "conv_in down_blocks mid_block conv_norm_out conv_out"),
        (r"^decoder$", "conv_in up_blocks mid_block conv_norm_out conv_out"),
        (r"^time_embedding$", "linear_1 linear_2"),
        (r"\.resnets\.\d+$", "norm1 conv1 norm2 conv2"),
        (r"\.attentions\.\d+$", "norm proj_in transformer_blocks proj_out"),
        (r"\.transformer_blocks\.\d+$", "norm1 attn1 norm3 ff"),
        (r"\.transformer_blocks\.\d+$", "norm2 attn2"),
        (r"\.ff\.net$", "0 2"),
        (r"\.(attentions\.\d+|attn[12])$", "to_q to_out"),
        (r"\.(attentions\.\d+|attn[12])$", "to_k to_v"),
        (
            r"(^|\.)(conv(_in|_out|_norm_out|[12])?|(group_)?norm[123]?|(post_)?quant_conv|linear_[12]"
            r"|time_emb_proj|proj_(in|out)|to_out\.0|net\.(0\.proj|2))$",
            "weight bias",
        ),
    )
]
_LIST = re.compile(r"(^|\.)(down_blocks|up_blocks|resnets|attentions|transformer_blocks)$")


def absent_parts(weights: Weights) -> list[str]:
    if weights.layout == "other":
        return []
    return sorted({f"{scope}.{part}".lstrip(".") for scope in weights.children for part in _lacking(weights, scope)})


def _lacking(weights: Weights, scope: str) -> Iterator[str]:
    children = weights.children[scope]
    for pattern, parts in _TOGETHER:
        if children & parts and pattern.search(scope):
            yield from parts - children
    if "bias" in children and "weight" not in children:
        yield "weight"
    if _LIST.search(scope):  # a hole in the numbering
        yield from {str(at) for at in range(weights.count(scope))} - children
    takes, gives = weights.size(f"{scope}.conv1.weight", 1), weights.size(f"{scope}.conv2.weight", 0)
    if takes and gives and takes != gives and "conv_shortcut" not in children:
        yield "conv_shortcut"
    first = "down_blocks.0.resnets.0"
    if "conv1" in children and ".resnets." in scope and weights.has(f"{first}.time_emb_proj"):
        yield from {"time_emb_proj"} - children
