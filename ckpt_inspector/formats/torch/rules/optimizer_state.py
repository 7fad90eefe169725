"""Optimizer state that no longer fits the weights beside it."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules.drop import drop_fix
from ..advice import OTHER_SLOT_SHAPES
from ..contents import TorchContents
from ..objects import by_text
from ..optimizers import Optimizer
from ..owners import misfits
from ..schedules import rate_lists, schedulers_in
from ..tensors import Rows


@check(
    "stale-optimizer",
    "An optimizer's state has an entry for each parameter, in its shape.",
    Symptom(
        r"parameter group that doesn't match the size of optimizer's group",
        "ValueError: loaded state dict contains a parameter group that doesn't match the size of optimizer's group",
    ),
    OTHER_SLOT_SHAPES,
    after=("pinned-devices",),
)
def _detect(contents: TorchContents, question: Question) -> Iterator[Finding]:
    for rows in () if contents.damage else contents.shards.values():
        leaves = [leaf for model in rows.models.values() for leaf in model]
        for optimizer in rows.optimizers:
            owners, shapes = rows.owners[optimizer], optimizer.shapes
            named = [k for k in shapes if k in owners and rows.file.values[owners[k].leaf].shape != shapes[k]]
            keys = named or misfits(optimizer, leaves)
            # Where nothing fits, the optimizer's model is in another file, or in flat partitions.
            if named or 0 < len(keys) < len(shapes):
                names = tuple(optimizer.states[key].name for key in keys)
                message = (
                    f"The optimizer state {listed(names)} has shapes that its weights in {rows.file.name} lack. "
                    "Unless those weights are saved elsewhere, the optimizer will refuse this state, or fail at its "
                    "first step. Inference is not affected."
                )
                slots = [leaf.name for key in keys for leaf in optimizer.states[key].leaves()]
                note = "For weights that changed their shape. If they are gone, start with a new optimizer."
                fix = drop_fix.propose("Drop that state", note, names=slots)
                yield Finding("stale-optimizer", "warning", message, names, (fix,))


@check(
    "broken-resume",
    "An optimizer's groups, its state and its scheduler must agree, and loading checks little of that.",
)
def _detect_disagreement(contents: TorchContents, question: Question) -> Iterator[Finding]:
    for rows in () if contents.damage else contents.shards.values():
        for optimizer in rows.optimizers:
            for fault in _disagreements(rows, optimizer):
                message = f"In {rows.file.name}, {fault} Inference is not affected."
                yield Finding("broken-resume", "warning", message, (optimizer.parts[1].name,))
        if rows.is_lightning and by_text(rows.file.root).get("optimizer_states") == []:
            message = (
                f"{rows.file.name} has no optimizer state. If Lightning resumes training from it, the epoch goes on, "
                "but the optimizer and the learning rate's schedule start anew, with no warning."
            )
            yield Finding("broken-resume", "info", message, ("optimizer_states",))


def _disagreements(rows: Rows, optimizer: Optimizer) -> Iterator[str]:
    groups, listed_keys = optimizer.parts[1].name, set(optimizer.all_keys)
    if not optimizer.is_numbered and not any(isinstance(state.key, int) for state in optimizer.states.values()):
        return  # a whole optimizer was pickled, or its state is sharded by name
    if strays := [state.name for key, state in optimizer.states.items() if key not in listed_keys]:
        yield f"{listed(strays)} belongs to no parameter in {groups}. A resumed optimizer silently does without it."
    weights = sum(map(len, rows.models.values()))
    if rows.is_lightning and 0 < weights < len(listed_keys):
        yield (
            f"{groups} has {counted(len(listed_keys), 'parameter')}, and the model at most {weights:,}. Unless others "
            "are saved elsewhere, the optimizer will refuse this state. Apply strip-optimizer to start a new one."
        )
    schedulers = schedulers_in(rows.file.root) if len(rows.optimizers) == 1 else []
    for rates in rate_lists(schedulers[0], ["base_lrs"]) if len(schedulers) == 1 else ():
        if (count := len(rates.inner())) != len(optimizer.groups):
            wanted = counted(len(optimizer.groups), "group")
            yield (
                f"{rates.name} has {counted(count, 'rate')} for the {wanted} of {groups}. "
                "On resuming, the scheduler fails, or leaves groups out. Set a rate for each with set-metadata."
            )
