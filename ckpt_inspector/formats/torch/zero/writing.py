"""Puts edits back into the files of the ranks, where they leave the partitions as large as they were."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ....core.computed import converted, joined
from ....core.dtypes import itemsize, numpy_dtype
from ....core.errors import ExportError
from ....core.source import Source
from ....core.text import listed
from ....wire.pickle.records import Call, Dict
from ..file import TorchFile
from ..objects import by_text, entries, key_text
from ..values import is_contiguous
from .ranks import OptimizerFile, RankFile
from .rows import ZeroTensor

Patches = dict[str, dict[str, dict[int, Source]]]  # new bytes by file, storage and offset


def refusal(name: str, cause: str) -> ExportError:
    return ExportError(
        f"{name}: {cause}, and DeepSpeed's partitions are not laid out anew. Convert it, as by "
        "export('model.safetensors'), and start DeepSpeed from those weights."
    )


def changed(before: Sequence[ZeroTensor], after: Sequence[ZeroTensor]) -> list[ZeroTensor]:
    old = {row.name: row.data for row in before}
    return [row for row in after if row.data is not old.get(row.name)]


def written(
    name: str,
    before: Sequence[ZeroTensor],
    after: Sequence[ZeroTensor],
    ranks: Sequence[RankFile],
    settings: Mapping[str, object],
) -> dict[str, TorchFile]:
    """The files that differ. There may be new values, new metadata, and no moments at all."""
    is_stripped = any(row.slot for row in before) and not any(row.slot for row in after)
    forms = [
        {(row.name, row.shape, row.dtype) for row in rows if not (is_stripped and row.slot)} for rows in (before, after)
    ]
    if other := sorted({form[0] for form in forms[0] ^ forms[1]}):
        raise refusal(name, f"the names, shapes or types of {listed(other)} have changed")
    patches, files = _patches(name, before, after), {}
    for rank in ranks:
        file, root = rank.file, rank.file.root
        for key, value in settings.items():
            root = with_value(root, key, value) or root
        if is_stripped and isinstance(rank, OptimizerFile):
            if "state" not in by_text(rank.inner):
                raise refusal(name, "an elastic checkpoint does not load without its moments")
            inner = "optimizer_state_dict" if rank.is_stage_3 else "base_optimizer_state"
            root = with_value(root, f"optimizer_state_dict.{inner}.state", Dict([]))
        if root is not file.root or file.name in patches:
            storages = {key: _patched(file.storages[key], each) for key, each in patches[file.name].items()}
            files[file.name] = file.edited(root, storages={**file.storages, **storages}, known={})
    return files


def with_value(record: object, key: str, value: object) -> object:
    """A copy with this value under a dotted key, which leads through dictionaries and lists. None if it has no such."""
    pairs = entries(record) or []
    for at, (own, held) in enumerate(pairs):
        label = key_text(own, at)
        made = with_value(held, key[len(label) + 1 :], value) if key.startswith(f"{label}.") else None
        if key == label or made is not None:
            new = [*pairs[:at], (own, value if key == label else made), *pairs[at + 1 :]]
            if isinstance(record, list | tuple):
                return type(record)(item for _, item in new)
            return replace(record, entries=new) if isinstance(record, Call) else Dict(new)
    return None


def _patches(name: str, before: Sequence[ZeroTensor], after: Sequence[ZeroTensor]) -> Patches:
    old, patches = (
        {row.name: row for row in before},
        defaultdict[str, dict[str, dict[int, Source]]](lambda: defaultdict(dict)),
    )
    holders: dict[int, ZeroTensor] = {}
    for row in after:
        first = holders.setdefault(id(old[row.name].data), row)
        if row.size and first.data is not row.data:
            raise refusal(name, f"{first.name} and {row.name} were one parameter, and now differ")
    for row in changed(before, after):
        for file, key, offset, data in _pieces(name, row, old[row.name]):
            patches[file][key][offset] = data
    return patches


def _pieces(name: str, row: ZeroTensor, old: ZeroTensor) -> Iterator[tuple[str, str, int, Source]]:
    if not old.spans or not all(span.is_whole for span in old.spans):
        raise refusal(name, f"the files have no place for the values of {row.name}")
    for span in old.spans:
        for partition, at, first, count in span.pieces(0, span.count):
            storage, view, width = partition.values.storage, partition.values.view, itemsize(partition.dtype)
            if not (storage and view and is_contiguous(partition.values.shape or (), view.strides)):
                raise refusal(name, f"{row.name} is not stored in one piece")
            data = converted(row.dense(), numpy_dtype(row.dtype or ""), numpy_dtype(partition.dtype))
            yield partition.file, storage.key, (view.offset + at) * width, data.slice(first * width, count * width)


def _patched(storage: Source, patches: Mapping[int, Source]) -> Source:
    parts, end = [], 0
    for offset, data in sorted(patches.items()):
        if offset < end:
            raise refusal(storage.name, "some of the edited tensors overlap")
        parts += [storage.slice(end, offset - end), data]
        end = offset + data.size
    return joined(storage.name, [*parts, storage.slice(end, storage.size - end)])
