"""Optimizer state that no longer fits the weights beside it."""

from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ....rules.drop import drop_fix
from ..contents import TorchContents
from ..optimizers import misfits


@check(
    "stale-optimizer",
    "An optimizer's state has an entry for each parameter, in its shape.",
    Symptom(
        r"parameter group that doesn't match the size of optimizer's group",
        "ValueError: loaded state dict contains a parameter group that doesn't match the size of optimizer's group",
    ),
    after=("pinned-devices",),
)
def _detect(contents: TorchContents, question: Question) -> Iterator[Finding]:
    for rows in () if contents.damage else contents.shards.values():
        leaves = [leaf for model in rows.models.values() for leaf in model]
        for optimizer in rows.optimizers:
            keys = misfits(optimizer, leaves)
            # Where nothing fits, the optimizer's model is in another file, or in flat partitions.
            if keys and len(keys) < len(optimizer.shapes):
                names = tuple(optimizer.states[key].name for key in keys)
                message = (
                    f"The optimizer state {listed(names)} has shapes that too few weights in {rows.file.name} have. "
                    "Unless those weights are saved elsewhere, the optimizer will refuse this state, or fail at its "
                    "first step. Inference is not affected."
                )
                slots = [leaf.name for key in keys for leaf in optimizer.states[key].leaves()]
                note = "For weights that changed their shape. If they are gone, start with a new optimizer."
                fix = drop_fix.propose("Drop that state", note, names=slots)
                yield Finding("stale-optimizer", "warning", message, names, (fix,))
