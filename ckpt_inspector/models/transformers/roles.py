"""What a module is, by the names that the architectures share, and so what each axis of its weight measures."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Quantity = Literal[
    "hidden", "inner", "twice inner", "queries", "keys", "fused", "head", "heads", "experts", "expert", "positions",
    "types", "buckets",
]  # fmt: skip


class Role(NamedTuple):
    """`axes` are those of the weight. A bias has the first."""

    name: str
    axes: tuple[Quantity, ...]


_ATTENTION = r"(\w*_attn|attn|\w*[aA]ttention)(\.self|\.attention)?"
_MLP = r"(mlp|ffn|feed_forward|DenseReluDense)"
_EXPERT = r"\w+\.experts\.\d+"

# Each is the whole of a module's name within its layer.
_IN_LAYERS = [
    (rf"{_ATTENTION}\.(q_proj|query|q|q_lin)", Role("query", ("queries", "hidden"))),
    (rf"{_ATTENTION}\.(k_proj|key|k|k_lin)", Role("key", ("keys", "hidden"))),
    (rf"{_ATTENTION}\.(v_proj|value|v|v_lin)", Role("value", ("keys", "hidden"))),
    (rf"{_ATTENTION}\.(qkv_proj|qkv|c_attn|query_key_value|Wqkv)", Role("fused", ("fused", "hidden"))),
    (rf"{_ATTENTION}\.(o_proj|out_proj|o|out_lin|c_proj|(output\.)?dense|Wo)", Role("out", ("hidden", "queries"))),
    (rf"{_ATTENTION}\.[qk]_norm", Role("head norm", ("head",))),
    (rf"{_ATTENTION}\.relative_attention_bias", Role("relative", ("buckets", "heads"))),
    (rf"{_MLP}\.(gate_proj|wi_0)", Role("gate", ("inner", "hidden"))),
    (
        rf"{_MLP}\.(up_proj|wi|wi_1|fc1|fc_in|c_fc|lin1|dense_h_to_4h|intermediate_dense)|fc1|intermediate\.dense",
        Role("up", ("inner", "hidden")),
    ),
    (rf"{_MLP}\.gate_up_proj", Role("up", ("twice inner", "hidden"))),
    (
        rf"{_MLP}\.(down_proj|wo|fc2|fc_out|c_proj|lin2|dense_4h_to_h|output_dense)|fc2|output\.dense",
        Role("down", ("hidden", "inner")),
    ),
    (r"(mlp|block_sparse_moe|feed_forward)\.(gate|router)", Role("router", ("experts", "hidden"))),
    (rf"{_EXPERT}\.(gate_proj|w1)", Role("gate", ("expert", "hidden"))),
    (rf"{_EXPERT}\.(up_proj|w3)", Role("up", ("expert", "hidden"))),
    (rf"{_EXPERT}\.(down_proj|w2)", Role("down", ("hidden", "expert"))),
    (r"((attention\.)?output\.)?LayerNorm|\w*(layer_?norm\w*|ln_[12])|norm[12]?", Role("norm", ("hidden",))),
]
# Each is the end of the name of a module outside the layers.
_OUTSIDE = [
    (r"position_embeddings?|embed_positions|wpe", Role("positions", ("positions", "hidden"))),
    (r"token_type_embeddings", Role("types", ("types", "hidden"))),
    (r"pooler\.dense|pre_classifier", Role("pooler", ("hidden", "hidden"))),
    (
        r"(transform|lm_head|classifier|classification_head)\.dense|vocab_transform",
        Role("transform", ("hidden", "hidden")),
    ),
    (r"(transform|lm_head)\.(LayerNorm|layer_norm)|vocab_layer_norm", Role("transform norm", ("hidden",))),
    (r"LayerNorm|\w*layer_?norm\w*|(final_)?norm|norm_f|ln_f", Role("norm", ("hidden",))),
]
_SUBLAYER = re.compile(r"^layer\.\d+\.")  # as in T5's blocks
_PARAMETERS = {"weight": "weight", "gamma": "weight", "bias": "bias", "beta": "bias"}


def split(name: str) -> tuple[str, str]:
    """A tensor's module, and "weight", "bias" or "" for what it is there."""
    module, _, last = name.rpartition(".")
    return module, _PARAMETERS.get(last, "")


@lru_cache(maxsize=8192)
def role_in_layer(module: str) -> Role | None:
    module = _SUBLAYER.sub("", module)
    return next((role for pattern, role in _IN_LAYERS if re.fullmatch(pattern, module)), None)


def role_outside(module: str) -> Role | None:
    return next((role for pattern, role in _OUTSIDE if re.search(rf"(^|\.)({pattern})$", module)), None)
