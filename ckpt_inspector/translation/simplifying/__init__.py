"""Tidies a lowered graph into the layers that a person would have written, and keeps what it computes."""

from collections.abc import Mapping
from dataclasses import replace

from ...core.tensor import PartialShape
from ..translated import Translated
from .draft import Draft
from .layers import gather_batch_norm, gather_bias, gather_layer_norm
from .layout import sink_transpose
from .weights import fold_into_weight


def simplified(translated: Translated, shapes: Mapping[str, PartialShape | None]) -> Translated:
    """`shapes` are those known of the values, by name. Inputs, outputs and weights keep their names."""
    draft = Draft(translated, shapes)
    for rule in (gather_batch_norm, gather_layer_norm, sink_transpose, gather_bias, fold_into_weight):
        draft.rewrite(rule)
    return replace(translated, builder=draft.builder, weights=list(draft.weights.values()))
