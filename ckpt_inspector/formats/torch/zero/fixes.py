"""The shared fixes that take more than an edit of the rows."""

from dataclasses import replace

from ....core.errors import FixRefusedError, OptionError
from ....core.losses import Loss
from ....core.options import JsonValue
from ....core.rules import Edit
from ....core.text import counted, suggestion
from ....rules.by_format import strip_optimizer_fix
from ....rules.set_metadata import set_metadata_fix
from .contents import ZeroContents
from .writing import with_value

_LAYOUT = ("dp_world_size", "mp_world_size", "partition_count", "zero_stage")


@strip_optimizer_fix.with_edit(suits=lambda contents: any(row.slot for row in contents.as_read))
def strip_optimizer(contents: ZeroContents) -> Edit[ZeroContents]:
    """The optimizer's files stay, since they hold the float32 weights."""
    if not (moments := [row.name for row in contents.tensors if row.slot]):
        return Edit(contents)
    losses = [
        Loss("tensor", "The optimizer state {}.", moments),
        Loss("behaviour", "Training cannot resume where it stopped: the optimizer starts afresh."),
    ]
    return Edit(contents.without(set(moments)), [f"Removed {counted(len(moments), 'optimizer slot')}."], losses)


@set_metadata_fix.with_edit()
def set_metadata(contents: ZeroContents, *, key: str, value: JsonValue) -> Edit[ZeroContents]:
    """In the file of every rank that has the key."""
    known = contents.plain_values
    if key not in known:
        raise OptionError(f"there is no metadata {key!r}. {suggestion(key, known)}")
    if key.rpartition(".")[2] in _LAYOUT:
        raise FixRefusedError(f"{key} describes the partitions, which another value would not change.")
    if not all(isinstance(item, str | int | float | None) for item in (value if isinstance(value, list) else [value])):
        raise OptionError("give a number, a text, or a list of those. Set the keys of a dictionary one by one.")
    if not any(with_value(each.file.root, key, value) for each in contents.first_files):
        raise FixRefusedError(f"{key} is an attribute of one of DeepSpeed's objects, and those are not edited.")
    new = tuple(value) if isinstance(value, list) and isinstance(known[key], tuple) else value
    if known[key] == new:
        return Edit(contents)
    changes = [f"Set {key} from {known[key]!r} to {new!r}, for every rank."]
    edited = replace(contents, settings={**contents.settings, key: new})
    return Edit(edited, changes, [Loss("metadata", "The former value of {}.", [key])])
