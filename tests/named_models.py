"""Arrays with the names of well-known models, for what is read from names alone."""

import numpy as np


def zeros(*shape):
    return np.zeros(shape, "float32")


def transformer(experts=0, dense=0):
    """Twelve layers as Llama names them, sorted as in safetensors. After `dense` layers, each has `experts`."""
    arrays = {"model.embed_tokens.weight": zeros(900, 32), "lm_head.weight": zeros(900, 32)}
    arrays["model.norm.weight"] = zeros(32)
    for number in range(12):
        mlps = [f"mlp.experts.{expert}" for expert in range(experts)] if experts and number >= dense else ["mlp"]
        layer = {f"self_attn.{part}_proj": zeros(32, 32) for part in "qkvo"}
        layer |= {f"{part}_layernorm": zeros(32) for part in ("input", "post_attention")}
        layer |= {f"{mlp}.{part}_proj": zeros(64, 32) for mlp in mlps for part in ("gate", "up", "down")}
        arrays |= {f"model.layers.{number}.{name}.weight": array for name, array in layer.items()}
    return dict(sorted(arrays.items()))
