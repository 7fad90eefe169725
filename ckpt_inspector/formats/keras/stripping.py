"""`strip-optimizer`."""

from ...core.findings import Fix
from ...core.losses import Loss
from ...core.rules import Edit
from ...core.text import counted, format_bytes
from ...rules import by_format
from .contents import KerasContents


def without_training(contents: KerasContents) -> KerasContents:
    bare = contents.without_optimizer_state().with_training_config(None)
    # A compiled model's metrics count under this group. Those of a subclassed model may be its own, and are loaded.
    return bare.without_paths(["metrics"]) if contents.is_archive and contents.graph else bare


def training_losses(contents: KerasContents) -> list[Loss]:
    kept = without_training(contents).by_name
    gone = [tensor.name for tensor in contents.tensors if tensor.name not in kept]
    losses = [Loss("tensor", "The training state in {}.", gone)] if gone else []
    if contents.training_config:
        losses.append(Loss("behaviour", "The optimizer, loss and metrics: compile the model before training it."))
    return losses


def propose(contents: KerasContents) -> tuple[Fix, ...]:
    return (strip_optimizer_fix.propose(),) if any(each.role == "optimizer" for each in contents.tensors) else ()


@by_format.strip_optimizer_fix.with_edit(
    explanation="Removes the optimizer's state and what the model was compiled with, as include_optimizer=False does. "
    "Predictions stay the same, and loading no longer needs a custom loss or metric.",
    shortcuts=propose,
)
def strip_optimizer_fix(contents: KerasContents) -> Edit[KerasContents]:
    bare = without_training(contents)
    changes = ["Removed the training configuration."] if contents.training_config else []
    if gone := [tensor for tensor in contents.tensors if tensor.name not in bare.by_name]:
        size = format_bytes(sum(tensor.nbytes or 0 for tensor in gone))
        changes.append(f"Removed {counted(len(gone), 'tensor')} of training state, {size}.")
    return Edit(bare, changes, training_losses(contents)) if changes else Edit(contents)
