"""Tensors that are the parts of another: how `concatenate` and `split` put one for the other."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

from ..analysis.fused_names import Fused
from ..core.contents import Contents
from ..core.errors import FixRefusedError, OptionError
from ..core.losses import Loss
from ..core.rules import Edit
from ..core.tensor import Tensor
from ..core.text import listed
from .reshaping import densified, is_plain, owner_of, require_graph_to_agree

C = TypeVar("C", bound=Contents)


def slot_groups(contents: Contents, groups: Iterable[Fused], *, is_split: bool) -> list[Fused]:
    """The same groups of optimizer state, where that is named after its parameter, as `kernel/Adam` is."""
    endings = defaultdict[str, dict[str, None]](dict)
    states = [
        (row, owner) for row in contents.rows if (name := owner_of(row)) and (owner := contents.by_name.get(name))
    ]
    own = {tensor.name for tensor in contents.tensors} if states else ()
    for row, owner in states:
        if row.name in own and row.name.startswith(owner.name) and row.shape == owner.shape and is_plain(row):
            endings[owner.name][row.name.removeprefix(owner.name)] = None
    found = []
    for group in groups if endings else ():
        first, *others = (group.whole,) if is_split else group.parts
        shared = (ending for ending in endings[first] if all(ending in endings[other] for other in others))
        found += [group.named(name + ending for name in group.names) for ending in shared]
    return found


def exchanged(contents: C, old: Collection[str], new: Sequence[tuple[str, Tensor]], changes: list[str]) -> Edit[C]:
    """With the tensors `new` in place of those called `old`, whose values they hold."""
    made = dict(new)
    held = (row.name for row in contents.rows if row.stored and row.name not in old)
    if clashes := [name for name, count in Counter([*held, *(name for name, _ in new)]).items() if count > 1]:
        raise FixRefusedError(f"several tensors would be called {listed(clashes)}.")
    if "" in made:
        raise OptionError("a tensor would have an empty name.")
    require_graph_to_agree(contents, old, {name: tensor.shape for name, tensor in new})
    # In this order, so that a new tensor under an old name is not taken for new values of all that is tied to it.
    result = contents.without(old).with_values(made)
    shapes = {contents.tensor(name).shape for name in old}
    owners = ((row, owner_of(row)) for row in contents.rows if row.name not in old)
    slots = [row.name for row, owner in owners if owner in old or (owner == "" and row.shape in shapes)]
    losses = (
        densified(map(contents.tensor, old)),
        Loss("behaviour", "The use of the optimizer state {}, which cannot follow: resume with a new one.", slots),
    )
    return Edit(result, changes, [loss for loss in losses if loss.names], carried=old)
