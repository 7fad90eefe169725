"""Folds a LoRA into its base model."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from ...core.capabilities import ties_of
from ...core.computed import converted
from ...core.contents import Contents
from ...core.dtypes import numpy_dtype
from ...core.errors import FixRefusedError
from ...core.losses import Loss
from ...core.rules import Edit
from ...core.tensor import Tensor
from ...core.text import counted, listed
from ..contents import FolderContents
from . import refusals
from .adapter import Adapter, adapters_in
from .arithmetic import Update, shifted, updated
from .base import PLAIN_TYPES
from .fitting import Fit
from .following import with_companions_following
from .orientation import orientation
from .patterns import CostlyPatternError
from .tied_head import Tie, tie_of


def merged(contents: Contents, source: Contents) -> Edit:
    adapter = _the_adapter(contents, source)
    try:
        fit = Fit.of(adapter, contents)
        if reason := next(chain(refusals.against_adapter(adapter), refusals.against_base(fit)), None):
            raise FixRefusedError(reason)
        return _Merge(fit, tie_of(fit)).edit(source)
    except CostlyPatternError as error:
        raise FixRefusedError(f"in {adapter.model.config_name}, {error}.") from None


def _the_adapter(contents: Contents, source: Contents) -> Adapter:
    if adapters_in(contents):
        raise FixRefusedError("this is an adapter. Open its base model, and give the adapter as the source.")
    if isinstance(contents, FolderContents) and any(model.prefix for model in contents.models):
        raise FixRefusedError("its models lie in subfolders. Open the subfolder of the model that the adapter is for.")
    if isinstance(contents, FolderContents) and "adapter_config.json" in contents.companions:
        raise FixRefusedError(
            "this folder has an adapter beside the model, which Transformers would add to the merged weights again. "
            "Move the adapter's files into a folder of their own."
        )
    if source.damage or source.missing:
        raise FixRefusedError(f"the adapter cannot be read whole: {next(iter(source.damage), source.name)}")
    if len(adapters := adapters_in(source)) != 1:
        raise FixRefusedError(
            f"{source.name} is not a PEFT adapter. Give the folder that has adapter_config.json, without which the "
            "adapter's strength is not known."
        )
    return adapters[0]


class _Merge:
    """`values` are the tensors that change or are new, by their names in the base."""

    def __init__(self, fit: Fit, tie: Tie | None) -> None:
        self.fit, self.tie, self.adapter, self.base = fit, tie, fit.adapter, fit.base
        types = Counter(each.dtype for each in self.base.tensors.values() if each.dtype in PLAIN_TYPES)
        self.usual_type = max(types, key=types.__getitem__, default=None) or "float32"
        self.guessed: list[str] = []
        self.parted: list[str] = []  # heads that leave a shared storage, and come back with their own
        self.values = {self._place(name): own for name, own in self.adapter.whole.items()}
        if tie:
            self.values.pop(tie.head, None)
            self.values |= tie.starts
        self._spread_over_shared_storage()
        self.values |= dict(self._with_updates())

    def _place(self, name: str) -> str:
        return found.name if (found := self.base.find(name)) else name

    def _type(self, place: str) -> str:
        old = self.base.tensors.get(place) or (self.fit.embedding if self.tie and place == self.tie.head else None)
        return (old and old.dtype) or self.usual_type

    def _spread_over_shared_storage(self) -> None:
        """A pickle may store one tensor under several names, and the loader would keep whichever it reads last."""
        adapted = {self._place(f"{module}.weight") for module in self.adapter.layers}
        heads = {each.tensor.name for each in self.base.token_tensors if each.use == "head"}
        stays_tied = self.tie is not None and not self.tie.is_broken
        for tie in ties_of(self.base.contents):
            if adapted.isdisjoint(tie) and self.values.keys().isdisjoint(tie):
                continue
            self.parted += [name for name in tie if name in heads and not stays_tied]
            group = [name for name in tie if name not in self.parted]
            if len(group) > 1 and (changed := adapted.intersection(group)):
                raise FixRefusedError(
                    f"{listed(group)} share their values, and the adapter changes {min(changed)} alone."
                )
            if given := next((self.values[name] for name in group if name in self.values), None):
                self.values |= {name: given for name in group if name not in self.values}
        self.values |= {name: self.base.tensors[name] for name in self.parted if name not in self.values}

    def _with_updates(self) -> Iterator[tuple[str, Tensor]]:
        for placed in self.fit.placed:
            layer, pair, weight = placed
            place, scale = self._place(f"{layer.module}.weight"), self.adapter.settings.scale(layer.module)
            way = orientation(self.fit, placed)
            self.guessed += [place] if way.is_guessed else []
            weight = self.values.get(place, weight)
            if weight.shape != placed.weight.shape:
                raise FixRefusedError(f"{self.adapter.name} resizes {place}, and has a LoRA for its former size.")
            update = Update(weight, pair.down, pair.up, scale, way.is_transposed, layer.magnitude)
            yield place, updated(update, self._type(place))
            if layer.bias:
                place = self._place(f"{layer.module}.bias")
                bias = self.values.get(place) or self.base.tensors[place]
                yield place, shifted(bias, layer.bias, scale, self._type(place))

    def edit(self, source: Contents) -> Edit:
        contents, changes = self.base.contents, list(self._changes())
        values = {place: _in_type(tensor, self._type(place)) for place, tensor in self.values.items()}
        contents = contents.without(self.parted) if self.parted else contents
        if self.base.dropped and not values.keys() <= self.base.tensors.keys():
            # Transformers adds the prefix to every name or to none, and a head has none.
            names = {name: self.base.name_in_adapter(name) for name in self.base.tensors}
            contents, values = contents.renamed(names), {names.get(old, old): each for old, each in values.items()}
            changes.append(f"Put {self.base.dropped} before the base's names, as a model with a head has them.")
        following = with_companions_following(contents.with_values(values), self.fit, self.tie, self.values, source)
        return Edit(following.contents, [*changes, *following.changes], list(self._losses()))

    def _changes(self) -> Iterator[str]:
        adapter = self.adapter
        kind = "DoRA" if adapter.settings.is_dora else "LoRA"
        types = listed(sorted({self._type(place) for place in self.values}))
        layers = counted(len(adapter.layers), "layer")
        yield f"Merged the {kind} in {adapter.name} into {layers}, rounding once to {types}."
        if adapter.whole:
            yield f"Took {counted(len(adapter.whole), 'whole tensor')} from it: {listed(adapter.whole)}."
        if adapter.idle:
            yield f"Passed over its spare copies {listed(each.name for each in adapter.idle)}, as PEFT does."
        if self.fit.unadapted:
            yield f"To review: its config also targets {listed(self.fit.unadapted)}, for which it has no tensors."
        if self.guessed:
            way = "transposed, as in GPT-2" if adapter.settings.says_transposed else "those of Linear layers"
            yield f"To review: only fan_in_fan_out says that the square weights {listed(self.guessed)} are {way}."
        if self.tie and self.tie.is_name_guessed:
            yield f"To review: no file names the head, so it is stored under the usual name, {self.tie.head}."

    def _losses(self) -> Iterator[Loss]:
        if self.tie and self.tie.is_broken:
            yield Loss("tie", "The tie of {}, which the adapter makes differ.", (self.tie.embedding, self.tie.head))


def _in_type(tensor: Tensor, dtype: str) -> Tensor:
    """Counters and the like keep their own type."""
    if tensor.dtype not in PLAIN_TYPES or tensor.dtype == dtype:
        return tensor
    data = converted(tensor.dense(), numpy_dtype(tensor.dtype), numpy_dtype(dtype))
    return Tensor(name=tensor.name, shape=tensor.shape, dtype=dtype, data=data, role=tensor.role)
