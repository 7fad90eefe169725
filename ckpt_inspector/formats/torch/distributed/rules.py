"""The checks, fixes and error texts of distributed checkpoints."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....core.complaints import Complaint, Misfit
from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding
from ....core.losses import Loss
from ....core.options import JsonValue
from ....core.rules import Edit, Question, Symptom, check, error_reader
from ....core.text import counted, listed, suggestion
from ....rules.by_format import strip_optimizer_fix
from ....rules.set_metadata import set_metadata_fix
from ....wire.pickle.records import Call, Dict
from ..objects import entries, key_text
from .contents import DcpContents
from .optimizers import ELEMENTWISE

DAMAGE_SYMPTOMS = (
    Symptom(
        r"No such file or directory: '[^']*?(?P<subject>__\d+_\d+\.distcp|(?:__\d+)?\.metadata)'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'checkpoint/__1_0.distcp'",
    ),
    Symptom(r"\bmetadata is None\b", "AssertionError: metadata is None; global metadata read failed"),
    Symptom(
        r"PytorchStreamReader failed reading zip archive",
        "RuntimeError: PytorchStreamReader failed reading zip archive: failed finding central directory",
    ),
    Symptom(r"EOFError|pickle data was truncated", "EOFError: Ran out of input"),
    Symptom(r"CheckpointException ranks", "CheckpointException ranks:dict_keys([0, 1])"),
)

_MISSING = r"Missing key in checkpoint state_dict: (\S+?)\.(?= |$)"
_MISMATCH = (
    r"Size mismatch between saved torch\.Size\(\[([\d, ]*)\]\) and current: torch\.Size\(\[([\d, ]*)\]\) for (\S+)"
)


@error_reader(
    Symptom(_MISSING, "RuntimeError: Missing key in checkpoint state_dict: model.fc.weight."),
    Symptom(
        _MISMATCH,
        "ValueError: Size mismatch between saved torch.Size([5, 3]) and current: torch.Size([7, 3]) for fc.weight",
    ),
)
def _dcp_load(error: str) -> Complaint:
    def shape(sizes: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d{1,18}", sizes)))

    misfits = (Misfit(key, shape(wanted), shape(stored)) for stored, wanted, key in re.findall(_MISMATCH, error))
    missing = tuple(dict.fromkeys(re.findall(_MISSING, error)))  # each rank says the same
    return Complaint(missing, misfits=tuple(dict.fromkeys(misfits)), framework="torch")


@check("ranks-differ", "Ranks that saved without collectives gave one key different values.")
def _detect_differing(contents: DcpContents, question: Question) -> Iterator[Finding]:
    if keys := contents.differing:
        message = (
            f"The ranks saved different values as {listed(keys)}. Those of the first rank are shown, and only an "
            "unedited export keeps the others."
        )
        yield Finding("ranks-differ", "warning", message, tuple(keys))


@check(
    "stale-optimizer",
    "An optimizer has state for a parameter that the saved model lacks, or has in another shape.",
)
def _detect_misfits(contents: DcpContents, question: Question) -> Iterator[Finding]:
    fixes = (_strip_optimizer.propose(),)
    for optimizer in (each for each in contents.optimizers if each.owners and not contents.salvage):
        slots = {name: key for name, key in optimizer.slots.items() if name in contents.by_name}
        # One optimizer may train several modules that were saved apart, so a name is looked for under any prefix.
        ends = {t.name.split(".", n)[-1] for t in contents.tensors if not t.slot for n in range(t.name.count(".") + 1)}
        if orphans := {
            key: None for key in slots.values() if optimizer.names[key] not in ends and not optimizer.is_numbered
        }:
            message = (
                f"The optimizer has state for {listed(orphans)}, and the checkpoint has no such weights. Unless they "
                "are saved elsewhere, training cannot resume from it."
            )
            yield Finding("stale-optimizer", "warning", message, tuple(n for n in slots if slots[n] in orphans), fixes)
        pairs = (
            (contents.by_name[name], contents.by_name[optimizer.owners[key]])
            for name, key in slots.items()
            if key in optimizer.owners and name.endswith(ELEMENTWISE)
        )
        if unlike := [(slot, owner) for slot, owner in pairs if slot.shape != owner.shape]:
            shapes = listed(f"{slot.name} is {slot.shape} and {owner.name} {owner.shape}" for slot, owner in unlike)
            message = (
                f"The optimizer's state does not fit its parameters: {shapes}. Resuming with an optimizer of "
                "torch.optim will fail."
            )
            yield Finding("stale-optimizer", "warning", message, tuple(slot.name for slot, _ in unlike), fixes)


@strip_optimizer_fix.with_edit(suits=lambda contents: bool(contents.optimizers))
def _strip_optimizer(contents: DcpContents) -> Edit[DcpContents]:
    if not (keys := [member for optimizer in contents.optimizers for member in optimizer.members]):
        return Edit(contents)
    losses = (
        Loss("tensor", "The optimizer state {}.", (key for key in keys if key not in contents.items)),
        Loss("behaviour", "Training cannot resume where it stopped: load only the model's keys."),
    )
    changes = [f"Removed the optimizer's {counted(len(keys), 'item')}."]
    return Edit(contents.without_keys(keys), changes, [loss for loss in losses if loss.names or loss.kind != "tensor"])


@set_metadata_fix.with_edit()
def _set_metadata(contents: DcpContents, *, key: str, value: JsonValue) -> Edit[DcpContents]:
    known = {part.name: part.value for part in contents.parts() if part.kind == "metadata"}
    item = max((item for item in contents.items if f"{key}.".startswith(f"{item}.")), key=len, default=None)
    if item is None or key not in known:
        raise OptionError(
            f"there is no plain value {key!r}, and a new key would not be loaded. {suggestion(key, known)}"
        )
    file = contents.items[item]
    root = _with_value(file.root, key.removeprefix(item), value)
    result = replace(contents, items={**contents.items, item: file.edited(root)}).with_owners()
    if (new := next((part.value for part in result.parts() if part.name == key), value)) == known[key]:
        return Edit(contents)
    return Edit(result, [f"Set {key} to {new!r}."], [Loss("metadata", "The former value of {}.", [key])])


def _with_value(old: object, rest: str, value: object) -> object:
    """`rest` is what remains of the key, with a dot before it. A tuple stays a tuple, and a float a float."""
    if not rest:
        if isinstance(value, dict):
            return Dict([(name, _with_value(None, "", item)) for name, item in value.items()])
        if isinstance(value, list):
            return (tuple if isinstance(old, tuple) else list)(_with_value(None, "", item) for item in value)
        return float(value) if isinstance(old, float) and type(value) is int and abs(value) < 1 << 53 else value
    pairs = list(entries(old) or ())
    for at, (name, item) in enumerate(pairs):
        if f"{rest}.".startswith(f"{(step := f'.{key_text(name, at)}')}."):
            pairs[at] = name, _with_value(item, rest.removeprefix(step), value)
            if isinstance(old, Dict | Call):
                return replace(old, entries=pairs)
            return (tuple if isinstance(old, tuple) else list)(item for _, item in pairs)
    raise FixRefusedError("that value is an attribute of a pickled object, which is not edited.")


CHECKS = (_detect_differing, _detect_misfits)
REMEDIES = (_strip_optimizer, _set_metadata)
READERS = (_dcp_load,)
