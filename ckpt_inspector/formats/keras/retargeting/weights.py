"""Puts the stored weights where the other version looks for them."""

from collections.abc import Iterator, Mapping, Sequence

from ..contents import KerasContents
from ..groups import join
from ..layers.outcome import Entry
from ..layers.weights import archive_path
from ..stored import StoredLayer, entries_of, folders, layers_by_class, name_of
from .differences import Notes
from .models import has_weights, wrapped_model


def with_carried_weights(
    contents: KerasContents, config: Entry, renames: Mapping[str, str], notes: Notes
) -> KerasContents:
    """`config` is the carried model, with its layers in the order of loading."""
    if contents.is_archive:
        for name in without_weights(contents.layers):
            notes.refuse(name, "vars", "has no weights in its place, as when a layer belongs to two models")
        return contents.moved(_moves(contents.layers, config, "", renames, notes))
    stored = {renames.get(layer.name, layer.name): layer for layer in contents.layers}
    listed: dict[str, Sequence[str]] = {}
    for entry in entries_of(config) or ():
        layer = stored.get(name := name_of(entry))
        listed[name] = layer.rows if layer else ()
        if layer and not keeps_order(layer.inner, entry, renames):
            notes.refuse(name, "weight_names", f"is a nested model whose layers Keras {notes.to} puts in another order")
    if sum(map(bool, listed.values())) != sum(map(bool, contents.listed_weights.values())):
        notes.refuse(contents.name, "layer_names", "lists weights under other names than those of its layers")
    return contents.with_listed_weights(listed)


def without_weights(layers: Sequence[StoredLayer]) -> Iterator[str]:
    """The layers that need weights and have none in their group, as the second listing of a shared layer has."""
    for layer in layers:
        if layer.inner and layer.rows:
            yield from without_weights([each for each in layer.inner if each.group])
        elif not layer.rows and has_weights(layer.entry):
            yield layer.name


def keeps_order(layers: Sequence[StoredLayer], model: Entry, renames: Mapping[str, str]) -> bool:
    """Whether those that have weights follow each other in `model` as they did, at any depth."""
    old = {renames.get(layer.name, layer.name): layer for layer in layers if layer.rows}
    new = {name_of(entry): entry for entry in entries_of(model) or () if name_of(entry) in old}
    return list(old) == list(new) and all(keeps_order(old[name].inner, new[name], renames) for name in old)


def _moves(
    layers: Sequence[StoredLayer], model: Entry, home: str, renames: Mapping[str, str], notes: Notes
) -> dict[str, str]:
    """The new path of each group and each row of a `.keras`."""
    stored, entries = {renames.get(layer.name, layer.name): layer for layer in layers}, entries_of(model) or []
    moves: dict[str, str] = {}
    for entry, folder in zip(entries, folders(entries), strict=True):
        layer, group = stored.get(name_of(entry)), join(home, "layers", folder)
        if not (layer and layer.group and folder):
            continue
        moves[layer.group] = group
        paths = [row[len(layer.group) + 1 :] for row in layer.rows]
        if layer.inner:
            moves |= _moves(layer.inner, entry, group, renames, notes)
        elif (old := wrapped_model(layer.entry)) and (new := wrapped_model(entry)):
            inner = layers_by_class(old, [path.removeprefix("layer/") for path in paths])
            for row, path in _moves(inner, new, join(group, "layer"), renames, notes).items():
                moves[join(layer.group, "layer", row)] = path
        else:
            moves |= {join(layer.group, path): join(group, archive_path(path, notes.to)) for path in paths}
    return moves
