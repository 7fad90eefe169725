"""What `merge-adapter` cannot merge rightly, each by name."""

from collections.abc import Iterator
from itertools import chain

from ...core.shapes import format_shape
from ...core.text import counted, listed
from . import faults
from .adapter import Adapter
from .base import PLAIN_TYPES, numbers_in
from .fitting import Fit

_USE_PEFT = "Merge it with PEFT's merge_and_unload()."


def against_adapter(adapter: Adapter) -> Iterator[str]:
    """Only the first reason may be asked for: each takes it that the earlier ones do not hold."""
    config = adapter.model.config_name
    if adapter.fault_in_config:
        yield f"in {config}, {adapter.fault_in_config}."
    if not adapter.is_lora:
        yield f"{config} has the peft_type {adapter.method}, and only LORA is merged. {_USE_PEFT}"
    settings = adapter.settings
    if settings.rewrites_base:
        yield (
            f"{config} has init_lora_weights={settings.start!r}, with which PEFT rewrites the base's weights, so "
            f"adding the adapter to these would be wrong. {_USE_PEFT}"
        )
    if settings.unknown:
        yield f"{config} sets {listed(settings.unknown)}, which this merge does not follow. {_USE_PEFT}"
    unknown = [tensor.name for tensor in adapter.unknown]
    # A module inside `base_layer` belongs to a MultiheadAttention, whose update differs between PEFT's releases.
    unknown += [layer.tensors[0].name for module, layer in adapter.layers.items() if ".base_layer" in module]
    unknown += [pair.down.name for _, pair in adapter.pairs() if pair.is_grouped]
    if unknown:
        yield f"{listed(unknown, 3)} in {adapter.name} would be left out, as no part of a plain LoRA. {_USE_PEFT}"
    checks = (faults.of_names, faults.of_emptiness, faults.of_pairs, faults.of_config)
    for fault in chain.from_iterable(check(adapter) for check in checks):
        if fault.severity == "error":
            yield f"the adapter needs mending first. {fault.message}"
    for layer in adapter.layers.values():
        for tensor in layer.tensors:
            if tensor.dtype not in PLAIN_TYPES:
                yield f"{tensor.name} in {adapter.name} has the type {tensor.dtype}, and not a plain float's."


def against_base(fit: Fit) -> Iterator[str]:
    adapter, base = fit.adapter, fit.base
    unquantised = "Apply dequantize first, or merge into the model that it was quantised from."
    if base.is_wrapped:
        yield "the names of this model carry a wrapper's prefix. Apply strip-wrapper first."
    if base.quantisation:
        yield f"this model is quantised ({base.quantisation}). {unquantised}"
    wanted = adapter.model.config.get("base_model_name_or_path")
    own_base = f"Open the base that it was trained on{f', {wanted}' if wanted else ''}."
    if fit.homeless:
        step = f"Transformers may rename them on loading. {_USE_PEFT}" if fit.may_be_renamed else own_base
        yield f"{adapter.name} is for tensors that this model lacks: {listed(fit.homeless, 3)}. {step}"
    for name in chain((f"{module}.weight" for module in adapter.layers), adapter.whole):
        old, own = fit.counterpart(name), adapter.whole.get(name)
        if old and not old.stored:
            yield f"the values of {old.name} cannot be read; diagnose() says why."
        if old and old.dtype not in PLAIN_TYPES and (own is None or own.dtype != old.dtype):
            yield f"{old.name} has the type {old.dtype}, so it is quantised. {unquantised}"
    if fit.misfits:
        count = counted(len(fit.misfits), "layer")
        yield f"{adapter.name} does not fit in {count}: {listed(fit.misfits.values(), 2)}. {own_base}"
    for name, old in fit.reshaped.items():
        shape = adapter.whole[name].shape or ()
        if numbers_in(name) or shape[1:] != (old.shape or ())[1:]:  # only tokens and labels may differ in number
            yield f"{old.name} is {format_shape(old.shape)}, and {format_shape(shape)} in the adapter. {own_base}"
    if fit.unsaved:
        yield f"{adapter.name} lacks {listed(fit.unsaved)}, of which its config promises trained copies."
    if fit.lacks_head:
        yield f"neither this model nor {adapter.name} has a head for the task {adapter.settings.task}."
    for layer in adapter.layers.values():
        if layer.bias and base.find(f"{layer.module}.bias") is None:
            yield f"{layer.bias.name} cannot be merged, since {layer.module} has no bias of its own to add it to."
