"""Layers that give the same numbers in both versions for usual inputs, and other numbers for a few."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .outcome import Change, Entry

_MASK_ARGUMENTS = {"MultiHeadAttention": "attention_mask", "Softmax": "mask"}


def doubts_of_settings(entry: Entry) -> Iterator[Change]:
    kind = entry["class_name"]
    if kind == "UnitNormalization" or (kind == "Dot" and entry["config"].get("normalize")):
        text = "normalises vectors, and only Keras 3 brings those shorter than 1e-6 to length 1"
        yield Change("normalize", text, "silent")


def doubts_of_calls(entry: Entry, keywords: Sequence[Mapping[str, Any]]) -> Iterator[Change]:
    """`keywords` are those of each call of the layer."""
    if any(each.get("training") is True for each in keywords):
        yield Change("training", "is called with training=True, which predict() overrides only in Keras 3", "silent")
    if (key := _MASK_ARGUMENTS.get(entry["class_name"])) and any(each.get(key) is not None for each in keywords):
        text = f"is given `{key}`, and for a row that is wholly hidden the two versions may give other values"
        yield Change(key, text, "silent")
