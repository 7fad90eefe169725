"""A PEFT adapter by itself, and against its config."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...core.dtypes import numpy_dtype
from ...core.findings import Finding, Fix, not_checked
from ...core.rules import Question, Symptom, check
from ...core.tensor import Tensor
from ...core.text import counted, listed
from ...rules.strip_wrapper import strip_wrapper_fix
from ..adapters import faults
from ..adapters.adapter import PREFIX, Adapter, adapters_in
from ..adapters.base import PLAIN_TYPES
from ..adapters.mending import ALPHA_NOTE, config_changes
from ..adapters.patterns import CostlyPatternError
from ..adapters.symptoms import ABSENT_MODULE, EMPTY_SHAPE, KEYS, LORA_SIZE
from ..contents import FolderContents
from ..wrappers import is_wrapped
from .match_config import match_config


def _findings(code: str, found: Iterable[faults.Fault], *fixes: Fix) -> list[Finding]:
    return [Finding(code, fault.severity, fault.message, fault.subjects, fixes) for fault in found]


def _of_loras(contents: FolderContents, detect: Callable[[Adapter], Iterable[Finding]]) -> Iterator[Finding]:
    """Of those that are laid out as a plain LoRA. `adapter-options` speaks of the rest, and of unusable configs."""
    for adapter in adapters_in(contents):
        if adapter.is_lora and adapter.fault_in_config is None and not adapter.settings.has_other_layout:
            try:
                yield from detect(adapter)
            except CostlyPatternError as error:
                yield not_checked(f"{adapter.model.config_name} was not compared with the tensors: {error}.")


@check(
    "adapter-options",
    "PEFT builds the adapter's layers from adapter_config.json, so each value there must be one that it can use.",
    Symptom(
        r"`r` should be a positive integer value|KeyError: 'peft_type'",
        "ValueError: `r` should be a positive integer value but the value passed is 0",
        ("peft",),
    ),
)
def adapter_options(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for adapter in adapters_in(contents):
        config, fault = adapter.model.config_name, adapter.fault_in_config
        if isinstance(fault, CostlyPatternError):
            yield not_checked(f"{config} was not compared with the tensors: {fault}.")
        elif fault:
            yield Finding("adapter-options", "error", f"In {config}, {fault}. Correct it there.", (config,))
        elif adapter.is_lora and question.target:
            if unknown := adapter.settings.unknown:
                yield not_checked(f"What {listed(unknown)} in {config} demands of the tensors was not checked.")
            if names := [tensor.name for tensor in adapter.unknown]:
                yield not_checked(f"{listed(names, 3)}, of no plain LoRA, were not checked.", names)


@check(
    "adapter-names",
    "PEFT looks for base_model.model., the module's name and lora_A.weight or the like. It only warns of any other "
    "name, and the adapter then changes nothing.",
    KEYS,
    ABSENT_MODULE,
)
def adapter_names(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for adapter in adapters_in(contents):
        if is_wrapped(adapter.model):
            continue
        # Transformers' own load_adapter takes names without the prefix, so they do not fail everywhere.
        is_only_bare = all(new == PREFIX + old for old, new in adapter.misnamed.items())
        for fault in faults.of_names(adapter):
            severity = "warning" if is_only_bare and not question.target else fault.severity
            yield from _findings("adapter-names", [fault._replace(severity=severity)], strip_wrapper_fix.propose())


@check(
    "adapter-empty",
    "Under DeepSpeed ZeRO-3 and FSDP each process holds a piece of every tensor. An adapter that is saved without "
    "gathering them has tensors of no size, or none.",
    EMPTY_SHAPE,
    KEYS,
)
def adapter_empty(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for adapter in adapters_in(contents):
        yield from _findings("adapter-empty", faults.of_emptiness(adapter))


@check("adapter-pairs", "A LoRA is the product of two matrices of one rank, so it needs both.", KEYS, LORA_SIZE)
def adapter_pairs(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if not contents.damage:
        yield from _of_loras(contents, lambda adapter: _findings("adapter-pairs", faults.of_pairs(adapter)))


@check(
    "adapter-config",
    "PEFT makes the layers that adapter_config.json describes, and then fills them. Another rank raises, and a "
    "tensor for which it made no layer is ignored.",
    LORA_SIZE,
    KEYS,
)
def adapter_config(contents: FolderContents, question: Question) -> Iterator[Finding]:
    def detect(adapter: Adapter) -> list[Finding]:
        fix = match_config.propose("", ALPHA_NOTE)
        return _findings("adapter-config", faults.of_config(adapter), *([fix] if config_changes(adapter) else []))

    return _of_loras(contents, detect)


@check(
    "adapter-saved-modules",
    "An adapter holds a whole copy of each module in modules_to_save, and of a classifier's head.",
    ABSENT_MODULE,
)
def adapter_saved_modules(contents: FolderContents, question: Question) -> Iterator[Finding]:
    def detect(adapter: Adapter) -> list[Finding]:
        found = faults.of_saved_modules(adapter)
        if question.reported:  # the error shows that the model has the module
            return _findings("adapter-saved-modules", (fault._replace(severity="error") for fault in found))
        return _findings("adapter-saved-modules", found)

    if question.like is None:  # with the base, `adapter-base` knows for certain
        yield from _of_loras(contents, detect)


def _is_zero(tensor: Tensor) -> bool:
    if not tensor.stored or tensor.dtype not in PLAIN_TYPES:
        return False
    dtype = numpy_dtype(tensor.dtype)
    return not any(np.frombuffer(chunk, dtype).any() for chunk in tensor.dense().chunks())


@check(
    "adapter-untrained",
    "One half of each LoRA pair starts as zeros. If it still is, no gradient reached it, and it adds nothing.",
    reads_values=True,
)
def adapter_untrained(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for adapter in adapters_in(contents):
        zeros = (next(filter(_is_zero, (pair.up, pair.down)), None) for _, pair in adapter.pairs())
        if not (names := tuple(tensor.name for tensor in zeros if tensor)):
            continue
        if len(names) < len(adapter.layers):
            effect = f"{len(names):,} of its {counted(len(adapter.layers), 'pair')} add nothing"
        elif adapter.whole or any(layer.bias or layer.magnitude for layer in adapter.layers.values()):
            effect = "none of its pairs adds anything"
        else:
            effect = "it changes nothing"
        message = (
            f"{adapter.name} is untrained in {listed(names, 2)}, where every value is zero, so {effect}. "
            "Check that those layers were trained, and that the adapter was saved afterwards."
        )
        yield Finding("adapter-untrained", "warning" if len(names) == len(adapter.layers) else "info", message, names)
