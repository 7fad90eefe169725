"""`drop`."""

from ..core.contents import Contents
from ..core.errors import OptionError
from ..core.losses import Loss
from ..core.options import Match, Names, pick
from ..core.rules import Edit, remedy
from ..core.text import counted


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
    changes = [f"Dropped {counted(len(picked), 'tensor')}."]
    return Edit(contents.without(set(picked)), changes, [Loss("tensor", "The values of {}.", picked)])
