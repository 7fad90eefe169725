"""The checks, fixes and error texts of distributed checkpoints."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from ....core.complaints import Complaint, Misfit, shape_in
from ....core.findings import Finding, Fix
from ....core.losses import Loss
from ....core.rules import Edit, Question, Symptom, check, error_reader
from ....core.tensor import Shape
from ....core.text import counted, listed
from ....rules.by_format import strip_optimizer_fix
from ..optimizers import parameter_shape
from ..schedules import schedulers_in
from .contents import DcpContents
from .optimizers import Optimizer
from .settings import set_dcp_metadata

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
    misfits = (Misfit(key, shape_in(wanted), shape_in(stored)) for stored, wanted, key in re.findall(_MISMATCH, error))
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
    for optimizer in (each for each in contents.optimizers if not contents.salvage):
        slots = {name: key for name, key in optimizer.slots.items() if name in contents.by_name}
        yield from _misfits(contents, optimizer, slots, fixes)
        if not optimizer.owners:
            continue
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


def _misfits(
    contents: DcpContents, optimizer: Optimizer, slots: Mapping[str, str], fixes: tuple[Fix, ...]
) -> Iterator[Finding]:
    """`slots` has the parameter's key for each. With no owners, what counts is how many weights have each shape."""
    states: dict[str, dict[str, Shape | None]] = {}
    for name, key in slots.items():
        states.setdefault(key, {})[name.rpartition(".")[2]] = contents.by_name[name].shape
    shapes = {key: shape for key, held in states.items() if (shape := parameter_shape(held)) is not None}
    owners = {key: contents.by_name[row] for key, row in optimizer.owners.items() if key in shapes}
    unlike = {key: f"{row.name} is {row.shape}" for key, row in owners.items() if row.shape != shapes[key]}
    averages = tuple(prefix for prefix, model in contents.inner_models if model is not None)
    weights = Counter(t.shape for t in contents.tensors if t.role != "optimizer" and not t.name.startswith(averages))
    if weights and optimizer.is_numbered and not optimizer.owners:
        spare = Counter[Shape | None](shapes.values()) - weights
        unlike = {key: "too few weights are" for key, shape in shapes.items() if shape in spare}
    if unlike:
        told = listed(f"{optimizer.home}state.{key} is for {shapes[key]} and {other}" for key, other in unlike.items())
        message = (
            f"The optimizer's state does not fit its parameters: {told}. Resuming with an optimizer of torch.optim "
            "will fail."
        )
        yield Finding("stale-optimizer", "warning", message, tuple(n for n in slots if slots[n] in unlike), fixes)


@strip_optimizer_fix.with_edit(suits=lambda contents: bool(contents.optimizers))
def _strip_optimizer(contents: DcpContents) -> Edit[DcpContents]:
    if not (keys := [member for optimizer in contents.optimizers for member in optimizer.members]):
        return Edit(contents)
    losses = (
        Loss("tensor", "The optimizer state {}.", (key for key in keys if key not in contents.items)),
        Loss("behaviour", "Training cannot resume where it stopped: load only the model's keys."),
    )
    changes = [f"Removed the optimizer's {counted(len(keys), 'item')}."]
    root = contents.nested_file(contents.name, ()).root
    if schedulers := [scheduler.name for scheduler in schedulers_in(root) if scheduler.steps]:
        homes = tuple(f"{name}." for name in schedulers)
        keys += [key for key in contents.paths if f"{key}.".startswith(homes)]
        changes.append(f"Removed its schedule, {listed(schedulers)}.")
    return Edit(contents.without_keys(keys), changes, [loss for loss in losses if loss.names or loss.kind != "tensor"])


CHECKS = (_detect_differing, _detect_misfits)
REMEDIES = (_strip_optimizer, set_dcp_metadata)
READERS = (_dcp_load,)
