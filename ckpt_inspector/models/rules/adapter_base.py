"""A PEFT adapter against its base model, which is given as `like`."""

import re
from collections.abc import Iterable, Iterator

from ... import rules
from ...core.findings import Finding, Severity, not_checked
from ...core.rules import Check, Question, check
from ...core.shapes import format_shape
from ...core.text import counted, listed
from ...fitting.model import places_of
from ..adapters import faults
from ..adapters.adapter import Adapter, adapters_in
from ..adapters.fitting import Fit
from ..adapters.patterns import CostlyPatternError
from ..adapters.symptoms import ABSENT_MODULE, BASE_SIZE, KEYS, NO_TARGETS
from ..contents import FolderContents

_CODE = "unlike-model"
_SIZE_MISMATCH = re.compile(
    r"size mismatch for (base_model\.\S+): copying a param with shape torch\.Size\((\[[\d, ]*\])\) from checkpoint, "
    r"the shape in current model is torch\.Size\((\[[\d, ]*\])\)"
)
_TASKS_WITHOUT_A_HEAD = ("", "FEATURE_EXTRACTION")


def _general() -> Check:
    return next(each for each in rules.CHECKS if each.code == _CODE)


@check(_CODE, _general().explanation, *_general().symptoms, replaces_general=True)
def unlike_model(contents: FolderContents, question: Question) -> Iterator[Finding]:
    """An adapter has none of its base's names, so `adapter-base` compares those two."""
    if contents.library != "peft" or (question.like and adapters_in(question.like)):
        yield from _general().detect(contents, question)


@check(
    "adapter-base",
    "An adapter fits only a model with the names and sizes of the one that it was trained on. PEFT raises for another "
    "size, and only warns of a name that matches nothing.",
    KEYS,
    BASE_SIZE,
    NO_TARGETS,
    ABSENT_MODULE,
    after=("adapter-config",),
)
def adapter_base(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for adapter in adapters_in(contents):
        if not adapter.is_lora or adapter.fault_in_config or adapter.settings.has_other_layout:
            continue
        try:
            if question.like is None:
                yield from _without_base(adapter, question)
            elif any(".lora_" in place.name for place in places_of(contents, question.like)):
                yield not_checked(f"{question.like.name} has an adapter itself. Give the bare base model as like=.")
            else:
                yield from _against(Fit.of(adapter, question.like))
        except CostlyPatternError as error:
            yield not_checked(f"{adapter.name} was not compared with its base: {error}.")


def _without_base(adapter: Adapter, question: Question) -> Iterator[Finding]:
    named = adapter.model.config.get("base_model_name_or_path")
    base = f"its base model{f', {named},' if named else ''}"
    mismatch = _SIZE_MISMATCH.search(question.error)
    if mismatch and mismatch[2] != "[0]" and not faults.wrong_ranks(adapter):
        name, own, wanted = mismatch.groups()
        cause = "The model is another than" if ".lora_" in name else "Tokens or labels differ in number from those of"
        message = (
            f"{name} is {own} in {adapter.name}, and {wanted} in the model. {cause} {base} as it was trained. "
            "Give that as like= to see all that differs."
        )
        yield _finding(message, [name])
    elif question.target:
        yield not_checked(
            f"Whether the names and shapes in {adapter.name} fit {base} was not checked. Give that as like=."
        )


def _finding(message: str, subjects: Iterable[str], severity: Severity = "error") -> Finding:
    return Finding("adapter-base", severity, message, tuple(subjects))


def _against(fit: Fit) -> Iterator[Finding]:
    if fit.base.contents.damage:
        yield not_checked(f"{fit.adapter.name} was not compared with its base, which cannot be read whole.")
        return
    if fit.base.is_wrapped:
        yield not_checked(
            f"{fit.adapter.name} was not compared with its base, whose names carry a wrapper's prefix. Apply "
            "strip-wrapper to the base first."
        )
        return
    yield from _names(fit)
    if fit.base.quantisation:
        yield not_checked(f"Shapes were not compared, since the base is quantised ({fit.base.quantisation}).")
    else:
        yield from _shapes(fit)


def _names(fit: Fit) -> Iterator[Finding]:
    adapter, base, settings = fit.adapter, fit.base, fit.adapter.settings
    # Weights that are packed, or fused into an attention's projection, are stored under other names than `weight`.
    modules = {name.rpartition(".")[0] for name in base.tensors}
    is_packed = all(name.replace(".base_layer", "").rpartition(".")[0] in modules for name in fit.homeless)
    if fit.homeless and (is_packed or fit.may_be_renamed):
        yield not_checked(
            f"{base.name} stores no {listed(fit.homeless, 3)}. The model may have them once it is loaded, since "
            "Transformers renames and unpacks some weights. Give the loaded model as like= to find out.",
            fit.homeless,
        )
    elif fit.homeless:
        effect = "PEFT ignores those" if fit.placed else "So the adapter would change nothing"
        yield _finding(
            f"{adapter.name} is for {counted(len(fit.homeless), 'tensor')} that {base.name} lacks: "
            f"{listed(fit.homeless, 3)}. {effect}. Use the base that it was trained on.",
            fit.homeless,
        )
    elif fit.unadapted:
        is_random = not settings.start
        yield _finding(
            f"{adapter.model.config_name} targets {listed(fit.unadapted, 3)} in {base.name}, and {adapter.name} has no "
            f"tensors for {counted(len(fit.unadapted), 'such layer')}. PEFT warns of missing keys, and leaves them "
            f"{'random' if is_random else 'unadapted'}. Check that this is its base, and that it was saved whole.",
            fit.unadapted,
            "error" if is_random else "warning",
        )
    if base.added:
        yield _finding(
            f"The modules in {adapter.name} lack the {base.added} that they have in {base.name}: it was trained on "
            "the model without a head, and changes nothing in one with a head. Load the base with AutoModel, or "
            "apply merge-adapter to it.",
            adapter.layers,
            "warning" if settings.task in _TASKS_WITHOUT_A_HEAD else "error",
        )
    if fit.unsaved:
        yield _finding(
            f"By modules_to_save and task_type, PEFT expects {listed(fit.unsaved)} in {adapter.name}, and raises a "
            "KeyError without. Save the adapter again or, if they were not trained, take them off that list.",
            fit.unsaved,
        )
    elif fit.lacks_head:
        yield _finding(
            f"Neither {adapter.name} nor {base.name}, a {base.architecture}, has a head for the task {settings.task}, "
            "so loading fails or leaves it random. Save the adapter again, with the head in modules_to_save.",
            [adapter.name],
        )


def _shapes(fit: Fit) -> Iterator[Finding]:
    adapter, base = fit.adapter, fit.base
    if fit.misfits:
        yield _finding(
            f"{adapter.name} does not fit {base.name} in {counted(len(fit.misfits), 'layer')}: "
            f"{listed(fit.misfits.values(), 2)}. Use the base that it was trained on.",
            fit.misfits,
        )
    if reshaped := {adapter.whole[name].name: (old, adapter.whole[name]) for name, old in fit.reshaped.items()}:
        sizes = (
            f"{old.name} is {format_shape(old.shape)}, not {format_shape(own.shape)}" for old, own in reshaped.values()
        )
        yield _finding(
            f"{adapter.name} has whole tensors of other shapes than {base.name}, where {listed(sizes, 2)}. If it was "
            "trained with other tokens or labels, call resize_token_embeddings or give num_labels before loading it, "
            "or apply merge-adapter to the base.",
            reshaped,
        )
