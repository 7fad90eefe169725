"""`strip-optimizer`."""

from ....core.errors import FixRefusedError
from ....core.findings import Fix
from ....core.rules import Edit, Remedy
from ....core.text import counted, format_bytes
from ..contents import MXNetContents


def _strip(contents: MXNetContents) -> Edit[MXNetContents]:
    if contents.states_name is None:
        return Edit(contents)
    if not (contents.params or contents.symbol):
        raise FixRefusedError("there is nothing but optimizer state, so nothing would be left.")
    return Edit(contents.without_states(), [f"Removed {contents.states_name}."], [lost(contents)])


def lost(contents: MXNetContents) -> str:
    if contents.states is None:
        return f"Whatever the unreadable {contents.states_name} held."
    size, optimizer = format_bytes(sum(slot.nbytes or 0 for slot in contents.slots)), contents.states.optimizer
    settings = f", and the settings and step count of its {optimizer.kind.name}" if optimizer else ""
    return f"The optimizer state in {contents.states_name}: {counted(len(contents.slots), 'array')}, {size}{settings}."


def propose(contents: MXNetContents) -> tuple[Fix, ...]:
    return (STRIP_OPTIMIZER.propose(),) if contents.states_name and (contents.params or contents.symbol) else ()


STRIP_OPTIMIZER = Remedy(
    "strip-optimizer",
    "Strip the optimizer state",
    "Leaves out the .states file. Inference does not need it; training then starts its optimizer anew.",
    "lossy",
    _strip,
    shortcuts=propose,
)
CHECKS = ()
REMEDIES = (STRIP_OPTIMIZER,)
