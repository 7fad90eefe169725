"""Activation functions that one version lacks, or defines otherwise."""

from typing import Any

from .draft import Draft, serialized
from .outcome import Entry
from .releases import has_function

_RENAMED = {
    "3": {"softmax_v2": "softmax", "log_softmax_v2": "log_softmax", "swish_f32": "swish"},
    "2": {"silu": "swish"},
}
# Keras 2 takes a layer for an activation, but only one of a few.
_AS_LAYER_OF_2: dict[str, tuple[str, dict[str, Any]]] = {
    "relu6": ("ReLU", {"max_value": 6.0}),
    "leaky_relu": ("LeakyReLU", {"alpha": 0.2}),
}


def carry_function(draft: Draft, key: str, name: str) -> str | Entry:
    if name == "hard_sigmoid":
        return _hard_sigmoid(draft, key)
    if renamed := _RENAMED[draft.to].get(name):
        draft.note(key, f"has the activation `{name}`, which Keras {draft.to} calls `{renamed}`")
        return renamed
    if draft.to == "2" and name in _AS_LAYER_OF_2:
        class_name, config = _AS_LAYER_OF_2[name]
        draft.note(key, f"has the activation `{name}`, which Keras 2 has only as the layer {class_name}")
        return _layer(draft, class_name, config)
    if not has_function("activations", name, draft.to):
        draft.refuse(key, f"has the activation `{name}`, which Keras {draft.to} lacks")
    return name


def is_hard_sigmoid_of_2(activation: Any) -> bool:
    """Whether this is what `_hard_sigmoid` wrote, so that a model can go back."""
    match activation:
        case {
            "class_name": "Pipeline",
            "config": {
                "layers": [
                    {"class_name": "Rescaling", "config": {"scale": 0.2, "offset": 0.5}},
                    {"class_name": "ReLU", "config": {"max_value": 1.0, "negative_slope": 0.0, "threshold": 0.0}},
                ]
            },
        }:
            return True
    return False


def _hard_sigmoid(draft: Draft, key: str) -> str | Entry:
    """Keras 3 takes any layer for an activation, so the old function is spelled out, and no weight has to change."""
    text = f"uses `hard_sigmoid` as `{key}`, whose slope is 1/5 in Keras 2 and 1/6 in Keras 3"
    if draft.to == "2":
        draft.refuse(key, text, "silent")
        return "hard_sigmoid"
    draft.note(key, text, "silent")
    steps = [
        _layer(draft, "Rescaling", {"scale": 0.2, "offset": 0.5}),
        _layer(draft, "ReLU", {"max_value": 1.0, "negative_slope": 0.0, "threshold": 0.0}),
    ]
    return serialized("keras.layers", "Pipeline", {"layers": steps, "name": "hard_sigmoid_of_keras_2"})


def _layer(draft: Draft, class_name: str, config: dict[str, Any]) -> Entry:
    return serialized("keras.layers", class_name, config | {"dtype": draft.config.get("dtype")})
