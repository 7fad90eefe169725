"""The table of a checkpoint: the model's whole tensors, their moments, and whatever else the script saved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from ....core.computed import converted
from ....core.dtypes import numpy_dtype
from ....core.source import Source
from ....core.tensor import Shape, Slot, Tensor, role_by_name
from ....core.text import counted
from ..tensors import Rows
from .layout import Place, share_of
from .partitions import Gathered, Partition, Span
from .ranks import ModelFile, OptimizerFile, RankFile, items

_SLOTS = "optimizer.state."


@dataclass(frozen=True, slots=True, kw_only=True)
class ZeroTensor(Tensor):
    """`spans` are all the places at which the files hold it. It is read from the first."""

    spans: tuple[Span, ...] = ()
    is_extra: bool = False  # no part of the model's state dict
    as_saved: Tensor | None = None  # where it was made float32

    def details(self) -> dict[str, str]:
        found = {"Saved as": str(self.as_saved.dtype)} if self.as_saved else {}
        ranks = len(self.spans[0].ranks) if self.spans else 0
        return found | ({"Partitioned over": counted(ranks, "rank")} if ranks > 1 else {})


def with_owner(row: ZeroTensor, owner: str) -> ZeroTensor:
    """A moment whose parameter has another name. Its own name follows, unless it was given one."""
    assert row.slot
    home = f"{_SLOTS}{row.slot.parameter_name}."
    name = f"{_SLOTS}{owner}.{row.name.removeprefix(home)}" if row.name.startswith(home) else row.name
    return replace(row, name=name, slot=row.slot._replace(parameter=owner, parameter_name=owner))


def trained(
    places: Sequence[Place], ranks: Sequence[OptimizerFile | None], path: str
) -> tuple[list[ZeroTensor], list[ZeroTensor]]:
    """The weights, and their moments."""
    first = next(rank for rank in ranks if rank)
    flats = [
        _alike([rank.partition(rank.weights[at]) if rank else None for rank in ranks])
        for at in range(len(first.weights))
    ]
    states = [dict(_moments(ranks, at, flat)) for at, flat in enumerate(flats)]
    weights = [_as_float32(_row(place.name, place.shape, place.span(flats[place.flat]), path)) for place in places]
    moments = [
        replace(
            _row(f"{_SLOTS}{place.name}.{key}", place.shape, place.span(partitions), path),
            role="optimizer",
            slot=Slot(place.name, position, place.name),
            is_extra=True,
        )
        for place in places
        for position, (key, partitions) in enumerate(states[place.flat].items())
    ]
    return weights, moments


def _moments(
    ranks: Sequence[OptimizerFile | None], at: int, weights: Sequence[Partition | None]
) -> Iterator[tuple[str, list[Partition | None]]]:
    """The state that has an element for each of the weights, and so is cut as they are."""
    whole = [(rank, held) for rank, held in zip(ranks, weights, strict=True) if rank and held]
    if not whole:
        return
    first, own = whole[0]
    for key, record in first.states[at].items():
        shape = values.shape if (values := first.values(record)) else None
        if shape and len(shape) == 1 and shape[0] >= own.length and key != "step":
            found = [rank.partition(rank.states[at].get(key)) if rank else None for rank in ranks]
            pairs = zip(found, weights, strict=True)
            yield key, _alike([held if held and flat and held.length >= flat.length else None for held, flat in pairs])


def _alike(partitions: Sequence[Partition | None]) -> list[Partition | None]:
    dtype = next((held.dtype for held in partitions if held), None)
    return [held if held and held.dtype == dtype else None for held in partitions]


def _row(name: str, shape: Shape, span: Span, path: str) -> ZeroTensor:
    dtype = next((held.dtype for held in span.ranks if held), "float32")
    data = Gathered(path, span, dtype) if span.is_whole else None
    return ZeroTensor(name=name, shape=shape, dtype=dtype, data=data, role=role_by_name(name), spans=(span,))


def _as_float32(row: ZeroTensor) -> ZeroTensor:
    """As DeepSpeed's own converter gives a buffer, even if it is a counter."""
    if not isinstance(row.data, Source) or not row.spans or row.dtype in ("float32", "complex64", "complex128", None):
        return row
    data = converted(row.data, numpy_dtype(row.dtype or ""), numpy_dtype("float32"))
    return replace(row, dtype="float32", data=data, as_saved=row)


def _single(name: str, model: RankFile, record: object) -> ZeroTensor | None:
    if (values := model.values(record)) is None:
        return None
    spans = (Span.whole(held),) if (held := model.partition(record)) else ()
    return ZeroTensor(
        name=name, shape=values.shape, dtype=values.dtype, data=values.data, role=role_by_name(name), spans=spans
    )


def state_dict(weights: Sequence[ZeroTensor], models: Sequence[ModelFile | None], is_stage_3: bool) -> list[ZeroTensor]:
    """The trained `weights` with the frozen ones, the buffers and the further names of each, in the model's order."""
    first = next(model for model in models if model)
    rows = {row.name: row for row in weights}
    for name, shape in first.shapes(first.top.get("frozen_param_shapes")).items() if is_stage_3 else ():
        share = share_of(prod(shape), len(models))
        found = [model.partition(model.frozen.get(name)) if model else None for model in models]
        span = Span(_alike([held if held and held.length == share else None for held in found]), prod(shape), share)
        rows.setdefault(name, _as_float32(_row(name, shape, span, first.path)))
    aliases = {alias: name for alias, name in _aliases(first, rows).items() if alias not in rows}
    buffers = set(map(str, items(first.top.get("buffer_names"))))
    for name, record in {**first.module, **({} if is_stage_3 else first.frozen)}.items():
        if name not in rows and name not in aliases and (row := _single(name, first, record)):
            is_placeholder = is_stage_3 and row.shape == (0,) and name not in buffers
            rows[name] = ZeroTensor(name=name, shape=None, dtype=None) if is_placeholder else _as_float32(row)
    rows = {name: _with_copies(row, models) for name, row in rows.items()}
    rows |= {alias: replace(rows[name], name=alias) for alias, name in aliases.items() if name in rows}
    return [rows[name] for name in dict.fromkeys([*first.module, *rows]) if name in rows]


def _aliases(model: ModelFile, stored: Mapping[str, ZeroTensor]) -> dict[str, str]:
    """Releases without `shared_params` show a tie only by its storage."""
    held = {
        name: values.identity
        for name, record in model.module.items()
        if (values := model.values(record)) and prod(values.shape or ()) > 0
    }
    owners = {held[name]: name for name in (*reversed(held), *stored) if name in held}
    by_storage = {name: owners[identity] for name, identity in held.items() if owners[identity] != name}
    return {
        alias: by_storage.get(name, name) for alias, name in model.aliases.items() if by_storage.get(name) != alias
    } | by_storage


def _with_copies(row: ZeroTensor, models: Sequence[ModelFile | None]) -> ZeroTensor:
    """Stages 1 and 2 have a rounded copy of each weight, and in stage 3 every rank has the buffers."""
    found = (model.partition(held.get(row.name)) for model in models if model for held in (model.module, model.frozen))
    copies = (Span.whole(held) for held in found if held and held.length == row.size)
    return replace(row, spans=(*row.spans, *copies)) if row.spans else row


def module_alone(model: ModelFile) -> list[ZeroTensor]:
    """The state dict as it was saved."""
    return [row for name, record in model.module.items() if (row := _single(name, model, record))]


def extras(model: ModelFile) -> Iterator[ZeroTensor]:
    """The tensors of the client's state and, with no ZeRO, those of the optimizer."""
    own = {id(record) for held in (model.module, model.frozen) for record in held.values()}
    for row in Rows(model.file).tensors:
        if row.leaf and id(row.leaf.value) not in own and (made := _single(row.name, model, row.leaf.value)):
            is_training = row.role == "optimizer" or row.name.startswith("optimizer.")
            yield replace(made, role="optimizer" if is_training else "constant", is_extra=True)


def unassembled(file: RankFile) -> Iterator[ZeroTensor]:
    """Its tensors as they are, each under the name of the file."""
    home = file.file.name.rpartition("/")[2].removesuffix(".pt")
    for leaf, values in file.file.values.items():
        role = "optimizer" if isinstance(file, OptimizerFile) else role_by_name(leaf.name)
        yield ZeroTensor(
            name=f"{home}/{leaf.name}", shape=values.shape, dtype=values.dtype, data=values.data, role=role
        )
