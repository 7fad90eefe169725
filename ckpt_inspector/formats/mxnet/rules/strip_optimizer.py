"""`strip-optimizer`."""

from ....core.errors import FixRefusedError
from ....core.findings import Fix
from ....core.losses import Loss
from ....core.rules import Edit
from ....core.text import counted, format_bytes
from ....rules import by_format
from ..contents import MXNetContents


def lost(contents: MXNetContents) -> list[Loss]:
    """Its slots are named too, since fresh ones may take their names."""
    file = [contents.states_name or ""]
    if contents.states is None:
        return [Loss("file", "Whatever the unreadable {} held.", file)]
    size, optimizer = format_bytes(sum(slot.nbytes or 0 for slot in contents.slots)), contents.states.optimizer
    settings = f", and the settings and step count of its {optimizer.kind.name}" if optimizer else ""
    whole = Loss(
        "file", f"The optimizer state in {{}}: {counted(len(contents.slots), 'array')}, {size}{settings}.", file
    )
    return (
        [whole, Loss("tensor", "The slots {}.", (slot.name for slot in contents.slots))] if contents.slots else [whole]
    )


def propose(contents: MXNetContents) -> tuple[Fix, ...]:
    return (strip_optimizer_fix.propose(),) if contents.states_name and (contents.params or contents.symbol) else ()


@by_format.strip_optimizer_fix.with_edit(
    explanation="Leaves out the .states file. Inference does not need it; training then starts its optimizer anew.",
    shortcuts=propose,
    after=("move-collection",),
)
def strip_optimizer_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    if contents.states_name is None:
        return Edit(contents)
    if not (contents.params or contents.symbol):
        raise FixRefusedError("there is nothing but optimizer state, so nothing would be left.")
    return Edit(contents.without_states(), [f"Removed {contents.states_name}."], lost(contents))
