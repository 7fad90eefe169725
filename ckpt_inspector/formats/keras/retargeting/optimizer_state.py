"""Both versions load an optimizer's variables by position, and Keras 3 has its learning rate among them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....core.source import MemorySource
from ....core.tensor import Tensor
from ..contents import KerasContents
from ..layers.outcome import Entry, Version
from .training import class_of

_HDF5_GROUP, _ARCHIVE_GROUP = "optimizer_weights", "optimizer/vars"


def with_carried_state(contents: KerasContents, old: Entry, new: Entry, to: Version) -> KerasContents | None:
    """None if the two versions are not known to keep the same state for this optimizer."""
    if to == "3" and not contents.is_archive:
        return None  # given state in an .h5, Keras 3 builds the optimizer for no weights, and can then never train
    rows, width = _rows(contents), _slots_of_each_weight(old)
    is_scheduled = isinstance(new["config"].get("learning_rate"), dict)
    if width is None or not rows or rows[0].shape != () or "int" not in str(rows[0].dtype):
        return None
    step, slots = rows[0], rows[1 + (to == "2" and not is_scheduled) :]
    if to == "3" and class_of(old) == "SGD" and not old["config"].get("momentum"):
        slots = []
    elif to == "3" and old["config"].get("is_legacy_optimizer", True):
        slots = _interleaved(slots, width)
    if len(slots) % width or any(slot.shape != slots[at - at % width].shape for at, slot in enumerate(slots)):
        return None
    if to == "2" and not slots:  # Keras 2 makes slots even for plain SGD
        return None
    rate = [_rate(contents.name, new["config"]["learning_rate"])] if to == "3" and not is_scheduled else []
    return _with_rows(contents, rows, [step, *rate, *slots])


def _slots_of_each_weight(optimizer: Entry) -> int | None:
    name, config = class_of(optimizer), optimizer["config"]
    if any(config.get(key) for key in ("amsgrad", "centered", "use_ema", "gradient_accumulation_steps")):
        return None
    if name == "RMSprop" and config.get("momentum"):
        return None
    return {"Adam": 2, "AdamW": 2, "Adamax": 2, "SGD": 1, "RMSprop": 1, "Adagrad": 1, "Lion": 1}.get(name)


def _interleaved(slots: Sequence[Tensor], width: int) -> list[Tensor]:
    """The older optimizers list one slot of every weight, and then the next."""
    count, rest = divmod(len(slots), width)
    return list(slots) if rest else [slot for weight in range(count) for slot in slots[weight::count]]


def _rows(contents: KerasContents) -> list[Tensor]:
    if contents.is_archive:
        count = sum(tensor.name.startswith("optimizer/") for tensor in contents.tensors)
        names = [f"{_ARCHIVE_GROUP}/{position}" for position in range(count)]
    else:
        names = contents.rows_listed_in(_HDF5_GROUP)
    return [contents.by_name[name] for name in names] if all(name in contents.by_name for name in names) else []


def _rate(file: str, rate: float) -> Tensor:
    data = MemorySource(file, np.array(rate, "<f4").tobytes())
    return Tensor(name=f"{_ARCHIVE_GROUP}/learning_rate", shape=(), dtype="float32", data=data, role="optimizer")


def _with_rows(contents: KerasContents, old: Sequence[Tensor], new: Sequence[Tensor]) -> KerasContents:
    names = [row.name for row in new]
    kept = contents.without_paths({row.name for row in old}.difference(names))
    kept = replace(kept, tensors=(*kept.tensors, *(row for row in new if row.name not in kept.by_name)))
    if contents.is_archive:
        return kept.moved({name: f"{_ARCHIVE_GROUP}/{position}" for position, name in enumerate(names)})
    return kept.with_listed_rows(_HDF5_GROUP, names)
