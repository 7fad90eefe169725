"""`strip-optimizer`."""

from ....core.errors import FixRefusedError
from ....core.findings import Fix
from ....core.losses import Loss
from ....core.rules import Edit
from ....core.text import listed
from ....rules import by_format
from ..addressing import Address, find, with_value
from ..contents import TorchContents
from ..file import TorchFile
from ..optimizers import Optimizer, optimizers_in
from ..plain import DROPPED
from ..schedules import schedulers_in
from ..tensors import Rows

_LIGHTNING = (
    "load_from_checkpoint takes the file as before. Trainer.fit(ckpt_path=...) goes on from its epoch and step, with "
    "a new optimizer, and with the learning rate's schedule from its start."
)


def _has_both(contents: TorchContents) -> bool:
    return bool(contents.optimizers) and any(tensor.role != "optimizer" for tensor in contents.tensors)


def _offered(contents: TorchContents) -> tuple[Fix, ...]:
    return (strip_optimizer_fix.propose(),) if _has_both(contents) else ()


@by_format.strip_optimizer_fix.with_edit(
    explanation="Leaves out the optimizers and their schedulers. The weights, their averages and the epoch stay.",
    shortcuts=_offered,
)
def strip_optimizer_fix(contents: TorchContents) -> Edit[TorchContents]:
    if not contents.optimizers:
        return Edit(contents)
    if not _has_both(contents):
        raise FixRefusedError("there is nothing but optimizer state, so nothing would be left.")
    gone = {rows: _training_state(rows) for rows in contents.shards.values() if rows.optimizers}
    edited = contents.with_files(lambda rows: _stripped(rows, gone[rows]) if rows in gone else rows.file)
    names = listed(address.name for addresses in gone.values() for address in addresses)
    if any(rows.is_lightning for rows in gone):
        changes = [f"Emptied {names}.", _LIGHTNING]
    else:
        changes = [f"Removed {names}.", "To train on, load the weights, and build a new optimizer and scheduler."]
    slots = (tensor.name for tensor in contents.tensors if tensor.name not in edited.by_name)
    return Edit(edited, changes, [loss for loss in [Loss("tensor", "The optimizer state {}.", slots)] if loss.names])


def _training_state(rows: Rows) -> list[Address]:
    root = rows.file.root
    if rows.is_lightning:
        return [address for key in ("optimizer_states", "lr_schedulers") if (address := find(root, key))]
    weights = [tensor.name for tensor in rows.tensors if tensor.role != "optimizer"]

    def keys(optimizer: Optimizer) -> list[str]:
        is_alone = optimizer.home and not any(name.startswith(optimizer.home) for name in weights)
        return [optimizer.home[:-1]] if is_alone else [part.name for part in optimizer.parts]

    found = (find(root, key) for optimizer in rows.optimizers for key in keys(optimizer))
    return [*filter(None, found), *(scheduler for scheduler in schedulers_in(root) if scheduler.steps)]


def _stripped(rows: Rows, gone: list[Address]) -> TorchFile:
    """Lightning refuses to resume without its two lists, and takes empty ones."""
    root = rows.file.root
    for address in sorted(gone, key=lambda address: address.steps, reverse=True):  # so that positions stay true
        root = with_value(root, address.steps, [] if rows.is_lightning else DROPPED)
    file = rows.file.edited(root)
    if left := next(optimizers_in(file.tree, file.values), None):
        raise FixRefusedError(f"{left.parts[0].name} is held by a pickled object. Apply drop-objects first.")
    return file
