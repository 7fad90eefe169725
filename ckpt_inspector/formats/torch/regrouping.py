"""Edits an optimizer's lists of parameters, so that they stay as PyTorch would write them for the edited model."""

from collections.abc import Collection, Iterator, Mapping

from ...wire.pickle.walking import substituted
from .file import TorchFile
from .objects import entries, key_text
from .optimizers import Optimizer, optimizers_in
from .records import is_tensor


def with_records(file: TorchFile, new: Mapping[int, object]) -> TorchFile:
    """`new` has what takes the place of some containers, by their `id`."""
    if not new:
        return file
    return file.edited(substituted(file.root, lambda value: value if is_tensor(value) else new.get(id(value))))


def shortened(optimizer: Optimizer, gone: Collection[str]) -> dict[int, object]:
    """Its lists without these keys, for `with_records`."""
    return {
        id(listing): [item for item, key in zip(listing, keys, strict=True) if key not in gone]
        for field in ("params", "param_names")
        for listing, keys in _listings(optimizer, field)
        if any(key in gone for key in keys)
    }


def renumbered(file: TorchFile, homes: Collection[str]) -> TorchFile:
    """The optimizers at `homes` count their parameters from 0 again, through all groups."""
    new: dict[int, object] = {}
    for optimizer in optimizers_in(file.tree, file.values) if homes else ():
        if optimizer.home in homes:
            new |= _rekeyed(optimizer, {key: number for number, key in enumerate(optimizer.all_keys)})
    return with_records(file, new)


def named(optimizer: Optimizer, names: Mapping[str, str]) -> dict[int, object]:
    """Its `param_names` with these names by key, and its keys too where those are names. For `with_records`."""
    new: dict[int, object] = {
        id(listing): [names.get(key, name) for name, key in zip(listing, keys, strict=True)]
        for listing, keys in _listings(optimizer, "param_names")
    }
    return new | _rekeyed(optimizer, {key: name for key, name in names.items() if not key.isdigit()})


def _rekeyed(optimizer: Optimizer, new_keys: Mapping[str, object]) -> dict[int, object]:
    if all(key == str(new) for key, new in new_keys.items()):
        return {}
    state = optimizer.parts[0]
    new: dict[int, object] = {
        id(listing): [new_keys.get(key, item) for item, key in zip(listing, keys, strict=True)]
        for listing, keys in _listings(optimizer, "params")
    }
    if held := entries(state.value):
        new[id(state.value)] = state.with_entries([(new_keys.get(key_text(key), key), slots) for key, slots in held])
    return new


def _listings(optimizer: Optimizer, field: str) -> Iterator[tuple[list[object], list[str]]]:
    for group, keys in zip(optimizer.groups, optimizer.keys, strict=True):
        if isinstance(listing := group.get(field), list) and len(listing) == len(keys):
            yield listing, keys
