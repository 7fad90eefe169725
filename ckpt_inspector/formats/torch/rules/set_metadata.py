"""`set-metadata`, for a plain value of the pickle. A learning rate takes its schedule along."""

import re

from ....core.errors import FixRefusedError, OptionError
from ....core.losses import Loss
from ....core.options import JsonValue
from ....core.rules import Edit
from ....core.text import suggestion
from ....rules import set_metadata
from ....wire.pickle.walking import objects_in
from ..addressing import find, with_value
from ..contents import TorchContents
from ..plain import simplified
from ..records import is_tensor
from ..settings import as_record, rescaled
from ..tensors import Rows


@set_metadata.set_metadata_fix.with_edit(
    explanation="Sets a plain value, by the dotted key that the metadata shows. With an optimizer's learning rate, "
    "its whole schedule is scaled, since the scheduler would otherwise put the old rate back.",
    suits=lambda contents: all(file.packing not in ("script", "export") for file in contents.files),
)
def set_metadata_fix(contents: TorchContents, *, key: str, value: JsonValue) -> Edit[TorchContents]:
    holders = ((rows, find(rows.file.root, key)) for rows in contents.shards.values())
    rows, address = next((pair for pair in holders if key and pair[1]), (None, None))
    if rows is None or address is None:
        keys = [part.name for part in contents.parts() if part.kind == "metadata"]
        raise OptionError(f"there is no value under the key {key!r}. {suggestion(key, keys)}")
    if any(map(is_tensor, objects_in(address.value))):
        raise FixRefusedError(f"{key} holds tensors, and only plain values are set.")
    old = simplified(address.value)
    new = as_record(key, value, old)
    if type(new) is type(old) and new == old:
        return Edit(contents)
    following, notes = rescaled(rows.file.root, rows.optimizers, key, old, new)
    root = with_value(rows.file.root, address.steps, new)
    for other, rate in following:
        root = with_value(root, other.steps, rate)
    changes = [f"Set {key} to {value!r}.", *notes, *_unread_on_resume(rows, key)]
    edited = contents.with_files(lambda each: each.file.edited(root) if each is rows else each.file)
    return Edit(edited, changes, [Loss("metadata", "The former value of {}.", [key])])


def _unread_on_resume(rows: Rows, key: str) -> list[str]:
    if not rows.is_lightning:
        return []
    if key in ("epoch", "global_step"):
        return [f"Lightning resumes from the counters under loops.fit_loop, and not from {key}."]
    if rows.optimizers and re.fullmatch(r"hyper_parameters\.(.*[._])?(lr|learning_rate)", key):
        return [f"A resumed run takes its rate from {rows.optimizers[0].home}param_groups.0.lr, which is unchanged."]
    return []
