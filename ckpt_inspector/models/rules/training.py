"""Why a Trainer cannot resume from a folder, or silently starts afresh. And the fixes that its state must follow."""

import json
from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import DamagedError, UnreadableError
from ...core.findings import Finding, Severity, not_checked
from ...core.losses import Loss
from ...core.options import pick
from ...core.rules import Edit, Question, Symptom, check
from ...core.text import counted, listed
from ...rules import by_format, drop
from ...rules.resize import resize_fix
from ...wire.impostors import genuine
from .. import documents
from ..contents import FolderContents
from ..training.fit import outgrown, surplus, unlike_their_owners
from ..training.state import ARGUMENTS, OPTIMIZERS, PROGRESS, SCALER, SCHEDULERS, SHARDED

_STATE = (*OPTIMIZERS, *SCHEDULERS, SCALER)
# The fields of TrainerState in Transformers 4.57 and 5.
_PROGRESS_KEYS = {
    *("epoch", "global_step", "max_steps", "logging_steps", "eval_steps", "save_steps", "train_batch_size"),
    *("num_train_epochs", "num_input_tokens_seen", "total_flos", "log_history", "best_metric", "best_global_step"),
    *("best_model_checkpoint", "is_local_process_zero", "is_world_process_zero", "is_hyper_param_search"),
    *("trial_name", "trial_params", "stateful_callbacks"),
}


def _sharded(contents: FolderContents) -> list[str]:
    homes = {name.partition("/")[0] for name in contents.companions if "/" in name}
    return sorted(f"{home}/" for home in homes if SHARDED.fullmatch(home))


def _severity(contents: FolderContents, question: Question) -> Severity:
    """Whoever opens only the weights asks about the model, which loads all the same."""
    return "error" if contents.lists_slots or question.reported else "warning"


@by_format.strip_optimizer_fix.with_edit(suits=lambda folder: any(name in folder.companions for name in _STATE))
def strip_optimizer_fix(contents: FolderContents) -> Edit[FolderContents]:
    if not (gone := [name for name in _STATE if name in contents.companions]):
        return Edit(contents)
    changes = [f"Left out {listed(gone)}."]
    if sharded := _sharded(contents):
        changes.append(f"Kept {listed(sharded)}, which may hold the only whole copy of the weights.")
    wording = "The state in {}. A resumed run keeps its step, but its optimizer and its schedule start afresh."
    return Edit(contents.without_companions(gone), changes, [Loss("file", wording, gone)])


@drop.drop_fix.with_edit()
def _drop(
    contents: FolderContents, *, names: list[str] | None = None, match: str | None = None
) -> Edit[FolderContents]:
    edit, state = drop.drop_fix.edit(contents, names=names, match=match), contents.training
    changes, losses = list(edit.changes), list(edit.losses)
    if count := len(state.parameters) - len(edit.contents.training.parameters):
        guess = " Which those are was inferred from shapes and order." if state.is_inferred else ""
        changes.append(f"Took {counted(count, 'parameter')} out of {state.optimizer_file}.{guess}")
    if state.optimizer and state.in_doubt([contents.tensor(name) for name in pick(contents.tensors, names, match)]):
        wording = "The fit of {}, which does not tell whose state is whose: to resume, apply strip-optimizer."
        losses.append(Loss("behaviour", wording, [state.optimizer_file]))
    return replace(edit, changes=changes, losses=losses)


@check(
    "stale-optimizer",
    "An optimizer's state has an entry for each parameter that trains, in its shape.",
    Symptom(
        r"parameter group that doesn't match the size of optimizer's group",
        "ValueError: loaded state dict contains a parameter group that doesn't match the size of optimizer's group",
    ),
    Symptom(
        r"loaded state dict has a different number of parameter groups",
        "ValueError: loaded state dict has a different number of parameter groups",
    ),
    Symptom(
        r"optim[/\\]\w+\.py.*The size of tensor a \(\d+\) must match",
        "torch/optim/adam.py RuntimeError: The size of tensor a (32) must match the size of tensor b (37)",
    ),
)
def _detect_stale(contents: FolderContents, question: Question) -> Iterator[Finding]:
    state, model = contents.training, contents.models[0]
    if not state.optimizer or model.weights.damage or model.weights.missing:
        return
    file, strip = state.optimizer_file, strip_optimizer_fix.propose("Resume with a new optimizer")
    effect = "A resumed run fails at its first step or, with a fused optimizer, writes past the state's end."
    if grown := outgrown(state, model):
        for each in grown:
            shapes = f"the shape {each.parameters[0].shape}, but {listed(each.names)} has {each.size:,}"
            message = f"{file} has state of {shapes} along axis {each.axis}. {effect}"
            fix = resize_fix.propose("Resize the state too", names=each.names, axis=each.axis, size=each.size)
            yield Finding("stale-optimizer", _severity(contents, question), message, tuple(each.names), (fix, strip))
    elif slots := state.slots_of(unlike_their_owners(state, model)):
        message = f"In {file}, {listed(slots)} no longer have the shapes of their weights. {effect}"
        yield Finding("stale-optimizer", _severity(contents, question), message, tuple(slots), (strip,))
    elif slots := state.slots_of(surplus(state, model)):
        message = (
            f"{file} has state for more numbers than the weights hold: too few have the shapes of {listed(slots)}. "
            "Unless the run trains parameters that are saved elsewhere, it cannot resume with this state."
        )
        yield Finding("stale-optimizer", "warning", message, tuple(slots), (strip,))
    elif question.reported and "parameter group" in question.error:
        sizes = [len(group.parameters) for group in state.optimizer.groups]
        message = (
            f"{file} has {counted(len(sizes), 'group')}, of {listed(map(str, sizes), 8)} parameters, and the new "
            "optimizer has others. Since it was saved, layers were frozen, unfrozen or added, or are grouped in "
            "another way. Train the same parameters as before, or resume with a new optimizer."
        )
        yield Finding("stale-optimizer", "error", message, (file,), (strip,))


@check("fresh-optimizer", "Unless both optimizer.pt and scheduler.pt are there, a Trainer silently starts both afresh.")
def _detect_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if PROGRESS not in contents.companions or _sharded(contents):
        return
    absent = tuple(each[0] for each in (OPTIMIZERS, SCHEDULERS) if contents.companions.keys().isdisjoint(each))
    if absent:
        message = (
            f"The folder has no {' and no '.join(absent)}. A Trainer resumes from it without a word, but with a new "
            "optimizer and with the schedule of the learning rate back at its start. The model itself is not affected."
        )
        yield Finding("fresh-optimizer", "warning" if len(absent) == 1 else "info", message, absent)


@check(
    "unreadable-training-state",
    "A save that was interrupted leaves the weights whole, and a later file cut short.",
    Symptom(
        r"_load_(optimizer_and_scheduler|rng_state).*(PytorchStreamReader|Ran out of input|EOFError)",
        "in _load_optimizer_and_scheduler RuntimeError: PytorchStreamReader failed reading zip archive",
    ),
)
def _detect_unreadable(contents: FolderContents, question: Question) -> Iterator[Finding]:
    errors = dict(contents.training.unreadable)
    try:
        progress = documents.parsed(genuine(contents.companions[PROGRESS])) if PROGRESS in contents.companions else {}
        if not isinstance(progress, dict):
            errors[PROGRESS] = DamagedError(PROGRESS, "it holds no JSON object.")
        elif not isinstance(step := progress.get("global_step", 0), int | float):
            errors[PROGRESS] = DamagedError(PROGRESS, f"its global_step is {json.dumps(step)[:20]}, and no number.")
    except UnreadableError as error:
        errors[PROGRESS] = DamagedError(PROGRESS, error.cause)
    for name, cause in errors.items():
        if not isinstance(cause, DamagedError):
            yield replace(not_checked(f"{name} was not checked: {cause.cause}", [name]), unchecked=name != ARGUMENTS)
            continue
        effect = "No loader reads it." if name == ARGUMENTS else "The model is whole, but training cannot resume."
        severity = "warning" if name == ARGUMENTS else _severity(contents, question)
        fixes = (strip_optimizer_fix.propose("Resume with a new optimizer"),) if name in _STATE else ()
        yield Finding("unreadable-training-state", severity, f"{name}: {cause.cause} {effect}", (name,), fixes)


@check(
    "trainer-state-keys",
    "A Trainer passes every key of trainer_state.json to TrainerState, which refuses one that it does not know.",
    Symptom(
        r"TrainerState\.__init__\(\) got an unexpected keyword argument '(?P<subject>\w+)'",
        "TypeError: TrainerState.__init__() got an unexpected keyword argument 'best_global_step'",
    ),
)
def _detect_keys(contents: FolderContents, question: Question) -> Iterator[Finding]:
    keys = progress if isinstance(progress := contents.document(PROGRESS), dict) else {}
    if unknown := tuple(key for key in keys if key not in _PROGRESS_KEYS or key == question.subject):
        message = (
            f"{PROGRESS} has {listed(unknown)}, which {'this' if question.subject else 'the stock'} Trainer does not "
            "know, so it raises on resuming. Resume with the code that saved it, or take that out of the file."
        )
        yield Finding("trainer-state-keys", "error" if question.reported else "warning", message, unknown)
