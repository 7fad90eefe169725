"""An optimizer's slots follow `resize`, as far as it is sure whose they are."""

from collections.abc import Mapping
from dataclasses import replace

from ...analysis.resizing import resized
from ...core.rules import Edit
from ...core.text import listed
from ...rules import resize as general
from ..contents import FolderContents
from .fit import outgrown


def resize(contents: FolderContents, axes: Mapping[str, int], size: int, fill: str) -> Edit[FolderContents]:
    state = contents.training

    def deputy(names: frozenset[str]) -> frozenset[str]:
        """Where the same happens to every weight that a parameter may be, any of them can stand for it."""
        return frozenset([min(names)]) if len({axes.get(name) for name in names}) == 1 else names

    assumed = replace(state, owners={key: deputy(names) for key, names in state.owners.items()})
    edit = general.resize(replace(contents, training=assumed, lists_slots=True), axes, size, fill)
    after, changes = replace(edit.contents.training, owners=state.owners), list(edit.changes)
    for each in outgrown(after, edit.contents.models[0]) if state.optimizer else ():
        if each.size == size and all(name in axes for name in each.names):
            rows = (after.slots[name] for name in after.slots_of(each.parameters))
            full = {r.name: r for r in rows if r.shape == each.parameters[0].shape and r.dtype != "uint8"}
            after = after.with_slots({n: resized(row, each.axis, size, with_mean=False) for n, row in full.items()})
            after = replace(after, owners={**after.owners, **{p.key: frozenset(each.names) for p in each.parameters}})
            changes += [f"Resized the optimizer state {listed(full)} to match {listed(each.names)}."] * bool(full)
    if not changes:
        return Edit(contents)
    result = replace(edit.contents, training=after, lists_slots=contents.lists_slots)
    return replace(edit, contents=result, changes=changes)
