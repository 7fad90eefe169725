"""Keys that are no sizes, and those that Transformers 4 and 5 read differently."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .layout import Fault, Layout
from .rope_defaults import default_rope
from .sections import Key, Section

_WHOLE_NUMBERS = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")
# For each type of weights, those that cannot hold all its values.
_NARROWER = {
    "float64": ("float32", "bfloat16", "float16"),
    "float32": ("bfloat16", "float16"),
    "bfloat16": ("float16",),
    "float16": ("bfloat16",),
}


def absent_model_type(layout: Layout, release: int | None) -> Iterator[Fault]:
    config = layout.config
    if (isinstance(config.get("model_type"), str) and config["model_type"]) or "pretrained_cfg" in config:  # timm's
        return
    # Other libraries save a config.json too.
    is_meant = release or layout.architecture or "transformers_version" in config
    yield Fault(
        "there is no model_type, so AutoModel and pipeline() cannot choose a class. Copy it from the config of the "
        f"base model, or load the folder with {layout.architecture or 'its own class'} directly.",
        severity="error" if is_meant else "warning",
    )


def mistyped_sizes(layout: Layout) -> Iterator[Fault]:
    for section in layout.root.walk():
        for name in _WHOLE_NUMBERS:
            if isinstance(value := section.values.get(name), str | float):
                key, digits = (*section.path, name), str(value).strip().removesuffix(".0")
                keys = {key: int(digits)} if digits.isdecimal() and len(digits) < 19 else {}
                yield Fault(
                    f"{'.'.join(key)} is {value!r}, and the model can only be built from a whole number.", (), keys
                )


def narrowing_dtype(layout: Layout, release: int | None) -> Iterator[Fault]:
    names = [name for name in ("dtype", "torch_dtype") if isinstance(layout.config.get(name), str)]
    sizes = Counter[str]()
    for tensor in layout.tensors.values():
        sizes[tensor.dtype or ""] += tensor.size or 0
    if release == 4 or not (names and sizes) or layout.is_quantised:
        return
    [(stored, _)], said = sizes.most_common(1), layout.config[names[0]]
    if said in _NARROWER.get(stored, ()):
        yield Fault(
            f"{names[0]} is {said}, but the weights are {stored}. Transformers 5 casts them to {said} as it loads, "
            "which changes the outputs. 4 loads float32 whatever it says.",
            keys={(name,): stored for name in names},
            severity="warning",
        )


def rope_unread_by_4(layout: Layout) -> Iterator[Fault]:
    """5 gathers the rotary settings in `rope_parameters`. 4 reads only the keys that they had before."""
    for section in layout.root.walk():
        rope = section.values.get("rope_parameters")
        if not isinstance(rope, dict) or not rope or _has_old_rope_keys(section):
            continue
        name = ".".join((*section.path, "rope_parameters"))
        if any(isinstance(value, dict) for value in rope.values()):
            message = (
                f"{name} has settings for each type of layer, and Transformers 4 ignores it for the class's defaults. "
                "Use 5, or copy the rotary keys from a config that 4 wrote for this model."
            )
            yield Fault(message, severity="warning")
            continue
        keys = _old_rope_keys(section, rope)
        said = ", ".join(f"{key[-1]} = {value}" for key, value in keys.items())
        theta, scaling = default_rope(section.values.get("model_type"))
        if rope.get("rope_theta", theta) == theta and keys.get((*section.path, "rope_scaling")) in (None, scaling):
            message = f"Transformers 4 ignores {name} ({said}). That does no harm if the class's defaults are the same."
            yield Fault(message, keys=keys, severity="warning")
        else:
            message = (
                f"Transformers 4 silently ignores {name} ({said}) and takes the class's defaults, rope_theta = "
                f"{theta} and {'its own' if scaling else 'no'} scaling, which gives wrong outputs."
            )
            yield Fault(message, keys=keys)


def _has_old_rope_keys(section: Section) -> bool:
    rope, values = section.values["rope_parameters"], section.values
    if any(isinstance(value, dict) for value in rope.values()):
        return "rope_theta" in values
    return all(values.get(key[-1]) for key in _old_rope_keys(section, rope)) and (
        values.get("rope_theta") == rope.get("rope_theta", values.get("rope_theta"))
    )


def _old_rope_keys(section: Section, rope: dict[str, Any]) -> dict[Key, Any]:
    old: dict[str, Any] = {name: rope[name] for name in ("rope_theta", "partial_rotary_factor") if name in rope}
    scaling = {name: value for name, value in rope.items() if name not in old}
    if scaling.get("rope_type", scaling.get("type", "default")) != "default" or "mrope_section" in scaling:
        old["rope_scaling"] = scaling
    return {(*section.path, name): value for name, value in old.items()}
