"""`drop`."""

from ..core.capabilities import SavedParameter, optimizers_of
from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.losses import Loss
from ..core.options import Match, Names, pick
from ..core.rules import Edit, remedy
from ..core.text import counted
from .reshaping import inferred_owners


@remedy(
    "drop",
    "Drop tensors",
    "Removes stored tensors. The graph stays as it is.",
    "lossy",
    after=("fill-missing",),
    topic="Tensors",
)
def drop_fix(contents: Contents, *, names: Names = None, match: Match = None) -> Edit:
    if names is None and match is None:
        raise OptionError("say which tensors to drop, with 'names' or 'match'.")
    picked = pick(contents.tensors, names, match)
    result = contents.without(gone := set(picked))
    changes, losses = [f"Dropped {counted(len(picked), 'tensor')}."], [Loss("tensor", "The values of {}.", picked)]
    parameters = _parameters(contents)
    if (count := len(parameters) - len(_parameters(result))) > 0:
        changes.append(f"Took {counted(count, 'parameter')} out of the optimizer, whose others move up.")
        changes += inferred_owners(row for row in contents.rows if row.slot and row.slot.parameter_name in gone)
    weights = [row for row in map(contents.tensor, picked) if row.role == "weight"]
    owners = {row.slot.parameter_name for row in contents.rows if row.slot}
    unowned = {each.shape for each in parameters if not _has_owner(contents, each)}
    unsure = [row.name for row in weights if row.name not in owners and not unowned.isdisjoint((row.shape, None))]
    if unsure and count < len(weights):
        wording = "Perhaps the fit of the optimizer: the file does not tell whether it still has a place for {}."
        losses.append(Loss("behaviour", wording, unsure))
    return Edit(result, changes, losses)


def _parameters(contents: Contents) -> list[SavedParameter]:
    return [each for optimizer in optimizers_of(contents) for group in optimizer.groups for each in group.parameters]


def _has_owner(contents: Contents, parameter: SavedParameter) -> bool:
    return any((slot := contents.tensor(name).slot) and slot.parameter_name for name in parameter.slots[:1])
