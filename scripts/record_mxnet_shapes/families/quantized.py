"""Quantised operators."""

from collections.abc import Iterator
from random import Random

from ..case import Case, shape, spoiled
from .images import draw, window

RANGE = [None, None]


def cases(rng: Random) -> Iterator[Case]:
    for _ in range(5):
        data, image = shape(rng, 2, 4), (2, 4, *draw(rng, 2, 4, 12))
        for op in ("quantize", "requantize", "dequantize", "quantized_flatten"):
            yield Case(f"_contrib_{op}", [data, *RANGE])
        yield Case("_contrib_quantize_v2", [data])
        yield Case("_contrib_quantize_asym", [data])
        yield Case("_contrib_quantized_act", [data, *RANGE], {"act_type": "relu"})
        yield Case("_contrib_quantized_conv", [image, *[None] * 8], window(rng, 2) | {"num_filter": 8})
        yield Case("_contrib_quantized_fully_connected", [data, *[None] * 5], {"num_hidden": 3, "no_bias": True})
        yield Case("_contrib_quantized_pooling", [image, *RANGE], window(rng, 2))
        yield Case("_contrib_quantized_batch_norm", [image, *[None] * 6])
        yield Case("_contrib_quantized_elemwise_add", [data, data, *RANGE * 2])
        yield Case("_contrib_quantized_elemwise_mul", [data, data, *RANGE * 2], {"enable_float_output": len(data) > 2})
        yield Case("_contrib_quantized_embedding", [data, None, *RANGE], {"input_dim": 9, "output_dim": 4})
        yield Case("_contrib_quantized_concat", [data, spoiled(rng, data, 0.5), *RANGE * 2], {"num_args": 2})
