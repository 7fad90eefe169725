"""Tidies a lowered graph into the layers that a person would have written, and keeps what it computes."""

from collections.abc import Mapping
from dataclasses import replace

from ...core.tensor import PartialShape
from ..translated import Translated
from .draft import Draft
from .layers import gather_affine, gather_batch_norm, gather_bias, gather_dense, gather_layer_norm, gather_prelu
from .layout import sink_transpose
from .lines import gather_line
from .weights import fold_into_weight

# Norms are found before transposes sink into their arithmetic, and a bias only once no transpose hides its layer.
_RULES = (
    *(gather_batch_norm, gather_layer_norm, gather_affine, gather_dense, gather_prelu, sink_transpose),
    *(gather_bias, gather_line, gather_bias, fold_into_weight),  # a line gets its bias as an image, or afterwards
)


def simplified(translated: Translated, shapes: Mapping[str, PartialShape | None]) -> Translated:
    """`shapes` are those known of the values, by name. Inputs, outputs and weights keep their names."""
    draft = Draft(translated, shapes)
    for rule in _RULES:
        draft.rewrite(rule)
    return replace(translated, builder=draft.builder, weights=list(draft.weights.values()))
