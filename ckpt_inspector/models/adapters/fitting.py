"""An adapter laid over a base model, by names and shapes. Both the checks and the merge go by this."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...core.contents import Contents
from ...core.shapes import format_shape
from ...core.tensor import Shape, Tensor
from ..transformers.vocabulary import token_tensors
from .adapter import Adapter, Layer, Pair
from .base import Base, numbers_in
from .settings import HEADS


class Placed(NamedTuple):
    """A layer's pair, and the weight that it is added to: the adapter's own copy if it has one, or else the base's."""

    layer: Layer
    pair: Pair
    weight: Tensor

    @property
    def orientations(self) -> set[bool]:
        """The ways in which the shapes fit: True if the weight has a column for each output."""
        shape, product = self.weight.shape, self.pair.shape
        if self.pair.is_grouped:
            return {False} if shape and (shape[0], *shape[2:]) == (product[0], *product[2:]) else set()
        ways = {True} if self.layer.is_embedding else {False, True} if len(product) == 2 else {False}
        return {way for way in ways if shape in (None, product[::-1] if way else product)}


@dataclass(frozen=True, eq=False)
class Fit:
    adapter: Adapter
    base: Base

    @classmethod
    def of(cls, adapter: Adapter, contents: Contents) -> "Fit":
        names = [f"{module}.weight" for module in adapter.layers] or list(adapter.whole)
        return cls(adapter, Base(contents, names))

    @cached_property
    def embedding(self) -> Tensor | None:
        return next((each.tensor for each in self.base.token_tensors if each.use == "embedding"), None)

    @cached_property
    def unstored_head(self) -> str | None:
        """The adapter's name for a head that the base does not store, since it is tied to the embedding."""
        if self.embedding is None or self.base.config.get("tie_word_embeddings") is False:
            return None
        named = [Tensor(name=name, shape=tensor.shape, dtype=None) for name, tensor in self.adapter.whole.items()]
        named += [Tensor(name=f"{each.module}.weight", shape=pair.shape, dtype=None) for each, pair in self._pairs]
        heads = (each.tensor.name for each in token_tensors({}, named) if each.use == "head")
        return next((name for name in heads if self.base.find(name) is None), None)

    def counterpart(self, name: str) -> Tensor | None:
        """The base's tensor that holds the values which the adapter's model had under this name."""
        return self.embedding if name == self.unstored_head else self.base.find(name)

    @cached_property
    def _pairs(self) -> list[tuple[Layer, Pair]]:
        return list(self.adapter.pairs())

    @cached_property
    def placed(self) -> list[Placed]:
        found = []
        for layer, pair in self._pairs:
            name = f"{layer.module}.weight"
            weight = self.adapter.whole.get(name) or self.counterpart(name)
            if weight is not None:
                found.append(Placed(layer, pair, weight))
        return found

    @cached_property
    def homeless(self) -> dict[str, Shape]:
        """The adapter's tensors that nothing in the base takes, as names in the base with the shapes that they need."""
        placed = {each.layer.module for each in self.placed}
        found = {f"{layer.module}.weight": pair.shape for layer, pair in self._pairs if layer.module not in placed}
        for name, tensor in self.adapter.whole.items():
            if self.counterpart(name) is None and name not in self.new_head:
                found[name] = tensor.shape or ()
        return found

    @cached_property
    def new_head(self) -> list[str]:
        """Saved modules that a base made for another task lacks."""
        settings = self.adapter.settings
        saved = (name for name in self.adapter.whole if settings.saved_module(name) and not numbers_in(name))
        return [name for name in saved if self.counterpart(name) is None]

    @cached_property
    def reshaped(self) -> dict[str, Tensor]:
        """The base's tensors that the adapter replaces with one of another shape, by the adapter's names."""
        pairs = ((name, own, self.counterpart(name)) for name, own in self.adapter.whole.items())
        return {name: old for name, own, old in pairs if old and old.shape not in (None, own.shape)}

    @cached_property
    def misfits(self) -> dict[str, str]:
        """By the name of an A whose product with B has not the shape of its weight, both shapes in words."""
        return {
            pair.down.name: f"{layer.module} is {format_shape(weight.shape)} in the base, "
            f"and {format_shape(pair.shape[::-1] if layer.is_embedding else pair.shape)} in the adapter"
            for layer, pair, weight in (each for each in self.placed if not each.orientations)
        }

    @cached_property
    def unsaved(self) -> list[str]:
        """The base's tensors in modules of which PEFT expects a whole copy in the adapter, and finds none."""
        given = {old.name for name in self.adapter.whole if (old := self.base.find(name))}
        names = (self.base.name_in_adapter(name) for name in self.base.tensors if name not in given)
        # Buffers that old releases stored are no part of a module's state today.
        return [name for name in names if name.endswith((".weight", ".bias")) and self._is_saved(name)]

    def _is_saved(self, name: str) -> bool:
        return self.adapter.settings.saved_module(name) is not None

    @property
    def lacks_head(self) -> bool:
        """Whether the task needs a head that neither has, so that it would be random."""
        architecture = self.base.architecture
        is_for_another_task = architecture.endswith(("LM", "Model", "PreTraining"))
        return self.adapter.settings.task in HEADS and is_for_another_task and not self.new_head

    @cached_property
    def unadapted(self) -> list[str]:
        """The base's modules that the config targets, and for which the adapter has no tensors."""
        given = {old.name for module in self.adapter.layers if (old := self.base.find(f"{module}.weight"))}
        weights = (name for name, each in self.base.tensors.items() if name not in given and len(each.shape or ()) > 1)
        modules = (self.base.name_in_adapter(name)[:-7] for name in weights if name.endswith(".weight"))
        if self.new_head:  # the base's own head is not loaded
            roots = {module.partition(".")[0] for module in self.adapter.layers}
            modules = (module for module in modules if module.partition(".")[0] in roots)
        return [module for module in modules if self.adapter.settings.targets(module)]

    @cached_property
    def may_be_renamed(self) -> bool:
        """Whether all that is `homeless` may be there under other names, since Transformers 5 renames on loading."""
        tensors, base = self.base.tensors, self.base
        if base.has_towers or any(".experts." in name for name in tensors):
            layers = {numbers_in(name)[:1] for name in tensors}
            return all(numbers_in(name)[:1] in layers for name in self.homeless)
        forms = {(numbers_in(name), *sorted(each.shape or ())) for name, each in tensors.items()}
        words = {part for name in tensors for part in name.split(".")[-2:-1]}
        return all(
            (numbers_in(name), *sorted(shape)) in forms
            and words.isdisjoint(name.split(".")[-2:-1])
            and (not numbers_in(name) or (base.added + name.removeprefix(base.dropped)).split(".")[0] in base.roots)
            for name, shape in self.homeless.items()
        )
