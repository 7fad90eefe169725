"""Fits an object's arguments to the constructor of the other version."""

import reprlib
from typing import Any

from .draft import Draft
from .releases import REQUIRED, arguments_of

# Taken, though no constructor names them. The shape of a model's input is not a single layer's business.
_UNNAMED = {
    "2": {"autocast", "implementation", "query_shape", "key_shape", "value_shape", "batch_input_shape"},
    "3": {"batch_input_shape"},
}

# They choose a kernel, repeat what the input says, or are stored and never read.
_WITHOUT_EFFECT = {
    *("implementation", "use_cudnn", "flash_attention", "fused", "enable_caching_device", "use_one_hot_matmul"),
    *("dynamic", "force_generator", "rng_type", "jit_compile", "is_legacy_optimizer", "has_static_table"),
    *("input_length", "query_shape", "key_shape", "value_shape", "bounding_box_format"),
}
_UNREAD_BY = {
    ("DepthwiseConv", "SeparableConv"): {"kernel_initializer", "kernel_regularizer", "kernel_constraint", "groups"},
    ("SpatialDropout", "Discretization"): {"trainable", "noise_shape"},
    ("Resizing",): {"fill_mode", "fill_value"},  # only for `pad_to_aspect_ratio`, which is refused
}
_FOR_TRAINING = {"seed", "noise_shape", "adjustment", "value_range", "lora_alpha", "activity_regularizer"}


def fit_arguments(draft: Draft, kind: str) -> None:
    """Drops what the other version refuses, if that keeps the outputs, and spells out the defaults that differ."""
    taken = arguments_of(kind, draft.class_name, draft.to) or {}
    at_home = arguments_of(kind, draft.class_name, draft.source) or {}
    unnamed = _UNNAMED[draft.to] if kind == "layers" else set()
    for key in [key for key in draft.config if key not in taken and key not in unnamed]:
        value = draft.config.pop(key)
        if _has_no_effect(draft.class_name, key, value, at_home) or (key == "dtype" and kind != "layers"):
            draft.note(key, f"stores `{key}`, which Keras {draft.to} refuses")
            continue
        text = f"has `{key}` = {reprlib.repr(value)}, which Keras {draft.to} lacks"
        if kind != "layers" or key in _FOR_TRAINING:
            draft.note(key, text, alters_training=True)
        else:
            draft.refuse(key, text)
    for key, default in at_home.items():
        defaults = (default, taken.get(key))
        if key not in draft.config and default != taken.get(key) and None not in defaults and default != REQUIRED:
            draft.config[key] = default


def _has_no_effect(class_name: str, key: str, value: Any, defaults: dict[str, Any]) -> bool:
    if key in _WITHOUT_EFFECT or (key, value) == ("data_format", "channels_last"):
        return True
    if any(class_name.startswith(classes) and key in keys for classes, keys in _UNREAD_BY.items()):
        return True
    # A release that we have not recorded may have more options. Keras adds them switched off.
    default = defaults.get(key)
    return value is None or value is False if default is None else bool(value == default)
