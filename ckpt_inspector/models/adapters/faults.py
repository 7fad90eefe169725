"""Where an adapter contradicts itself or its config. Both the checks and the merge go by this."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.findings import Severity
from ...core.shapes import format_shape
from ...core.text import counted, listed
from .adapter import PREFIX, Adapter, Layer
from .base import numbers_in
from .settings import HEADS


class Fault(NamedTuple):
    message: str
    subjects: tuple[str, ...]
    severity: Severity = "error"


def of_names(adapter: Adapter) -> Iterator[Fault]:
    if not adapter.misnamed:
        return
    old, new = next(iter(adapter.misnamed.items()))
    if old.count(PREFIX) > 1:
        cause = f"has {PREFIX} twice, as when get_peft_model is called on a model that it has wrapped already"
    elif PREFIX not in old:
        cause = f"lacks {PREFIX} at its start"
    else:
        cause = "is a live model's name, as state_dict() gives it and save_pretrained does not"
    yield Fault(
        f"PEFT does not load {counted(len(adapter.misnamed), 'tensor')} of {adapter.name}, and goes on without them: "
        f"{old} {cause}. It must be {new}, as strip-wrapper makes it.",
        tuple(adapter.misnamed),
    )


def of_emptiness(adapter: Adapter) -> Iterator[Fault]:
    weights = adapter.model.weights
    empty = tuple(tensor.name for tensor in weights.tensors if tensor.size == 0)
    if empty or not (weights.tensors or weights.damage or not weights.members):
        what = f"{counted(len(empty), 'empty tensor')} ({listed(empty, 2)})" if empty else "no tensors"
        yield Fault(
            f"{adapter.name} holds {what}, as when it is saved under DeepSpeed ZeRO-3 or FSDP without gathering the "
            "weights. The trained values are not in it: save it again, or take them from the run's own checkpoint.",
            empty or (adapter.name,),
        )


def of_pairs(adapter: Adapter) -> Iterator[Fault]:
    broken = [layer for layer in adapter.layers.values() if layer.pair is None]
    if halves := [layer for layer in broken if not (layer.down and layer.up)]:
        yield Fault(
            f"In {adapter.name}, a half of the pair is absent in {counted(len(halves), 'layer')}: "
            f"{listed(map(_lacking, halves), 3)}. PEFT leaves that half as it initialised it, zero or random. "
            "Save the adapter again.",
            tuple(tensor.name for layer in halves for tensor in layer.tensors),
        )
    odd = [(each.down, each.up) for each in broken if each.down and each.up and each.down.size and each.up.size]
    if odd:
        down, up = odd[0]
        yield Fault(
            f"In {adapter.name}, the halves of {counted(len(odd), 'pair')} cannot be multiplied: {down.name} is "
            f"{format_shape(down.shape)} and {up.name} is {format_shape(up.shape)}. They come from different runs, or "
            "were saved as flat shards. Save the adapter again.",
            tuple(half.name for pair in odd for half in pair),
        )
    outputs = ((extra, pair.shape[0]) for layer, pair in adapter.pairs() for extra in (layer.bias, layer.magnitude))
    if wrong := [(extra, count) for extra, count in outputs if extra and extra.size not in (0, count)]:
        extra, count = wrong[0]
        yield Fault(
            f"In {adapter.name}, {extra.name} is {format_shape(extra.shape)}, and its layer has {count} outputs. "
            "Save the adapter again.",
            tuple(extra.name for extra, _ in wrong),
        )


def _lacking(layer: Layer) -> str:
    stem = "lora_embedding_" if layer.is_embedding else "lora_"
    absent = [stem + letter for letter, half in (("A", layer.down), ("B", layer.up)) if half is None]
    return f"{layer.module} has no {' or '.join(absent)}"


def wrong_ranks(adapter: Adapter) -> list[tuple[Layer, int]]:
    """With the rank that each really has."""
    return [(layer, pair.rank) for layer, pair in adapter.pairs() if pair.rank != adapter.settings.rank(layer.module)]


def untargeted(adapter: Adapter) -> list[Layer]:
    settings = adapter.settings
    # With `ensure_weight_tying`, PEFT adapts the head along with the embedding, and takes it off the list.
    adds_head = settings.keeps_ties and any(layer.is_embedding for layer in adapter.layers.values())
    return [
        layer
        for module, layer in adapter.layers.items()
        if settings.targets(module.partition(".base_layer")[0]) is False and (numbers_in(module) or not adds_head)
    ]


def of_config(adapter: Adapter) -> Iterator[Fault]:
    """What a config that follows the tensors would mend."""
    settings, config, layers = adapter.settings, adapter.model.config_name, adapter.layers.values()
    if ranks := wrong_ranks(adapter):
        layer, rank = ranks[0]
        yield Fault(
            f"{config} gives {counted(len(ranks), 'layer')} another rank than {adapter.name} has: by r and "
            f"rank_pattern it is {settings.rank(layer.module)} for {layer.tensors[0].name}, whose rank is {rank}. "
            "Loading fails with a size mismatch. Use the config of this run, or apply match-config.",
            tuple(tensor.name for layer, _ in ranks for tensor in layer.tensors),
        )
    if ignored := untargeted(adapter):
        yield Fault(
            f"{config} does not select {listed((layer.module for layer in ignored), 3)} by target_modules, "
            f"exclude_modules and layers_to_transform, so PEFT ignores what {adapter.name} holds for "
            f"{counted(len(ignored), 'layer')}. Use the config of this run, or apply match-config.",
            tuple(tensor.name for layer in ignored for tensor in layer.tensors),
        )
    for key, is_on, part, stored in (
        ("use_dora", settings.is_dora, "lora_magnitude_vector", [(each, each.magnitude) for each in layers]),
        ("lora_bias", settings.has_bias, "lora_B.bias", [(each, each.bias) for each in layers]),
    ):
        if odd := [(layer, tensor) for layer, tensor in stored if (tensor is not None) != is_on]:
            has, effect = ("lacks", "makes those anew") if is_on else ("has", "ignores those")
            is_harmless = key == "lora_bias" and is_on and settings.start is True  # a fresh bias is zero
            yield Fault(
                f"{config} has {key} {'on' if is_on else 'off'}, and {adapter.name} {has} a {part} for "
                f"{listed((layer.module for layer, _ in odd), 3)}. PEFT {effect}. Use the config of this run, or "
                "apply match-config.",
                tuple((tensor or layer.tensors[0]).name for layer, tensor in odd),
                "warning" if is_harmless else "error",
            )


def of_saved_modules(adapter: Adapter) -> Iterator[Fault]:
    """Only a warning, since a config may list modules that the model does not have."""
    settings = adapter.settings
    held = {f".{module}" for name in adapter.whole if (module := settings.saved_module(name))}
    automatic = {name for names in HEADS.values() for name in names}
    absent = [
        name
        for name in dict.fromkeys(settings.listed_to_save)
        if name not in automatic and not any(f".{name}." in f"{module}." for module in held)
    ]
    if not held:
        absent += HEADS.get(settings.task, ())[:2] or [name for name in settings.listed_to_save if name in automatic]
    if absent:
        yield Fault(
            f"By modules_to_save and task_type in {adapter.model.config_name}, PEFT expects a whole copy of "
            f"{listed(absent)}, and {adapter.name} has none. If the model has such a module, loading fails with a "
            "KeyError, and what it learnt is lost. Give the base model as like= to find out.",
            tuple(absent),
            "warning",
        )
