"""The tree of groups in which Keras stores weights, and the edits that keep its lists of names in step."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from ...core.contents import Contents
from ...core.errors import FixRefusedError
from ...core.source import Source
from ...core.tensor import Tensor
from ...wire.hdf5 import Attributes
from .groups import LAYERS, WEIGHTS, ancestry, has_list, join, moved_path, names_in, with_names
from .stored import OPTIMIZER_GROUPS, role_of


@dataclass(frozen=True, kw_only=True, eq=False)
class WeightTree(Contents[Tensor]):
    """A row's name is its path in the HDF5 file."""

    attributes: Mapping[str, Attributes] = field(default_factory=dict)  # of every group and dataset, by path
    assets: Mapping[str, Source] = field(default_factory=dict)  # the other members of a .keras, such as a vocabulary
    shards: Mapping[str, Collection[str]] = field(default_factory=dict)  # the paths in each file

    @property
    def has_root(self) -> bool:
        """Whether it has the group of the model's own variables, as `.keras` and `.weights.h5` do."""
        return "vars" in self.attributes

    @property
    def home(self) -> str:
        """The group of an `.h5` that lists its layers."""
        return "model_weights" if "model_weights" in self.attributes and not has_list(self._root, LAYERS) else ""

    @cached_property
    def listed_weights(self) -> Mapping[str, Sequence[str]]:
        """The rows of each layer of an `.h5`, both in the order of loading. It is empty for the newer layout."""
        layers = names_in(self.attributes.get(self.home, {}), LAYERS)
        return {layer: self.rows_listed_in(join(self.home, layer)) for layer in layers}

    def rows_listed_in(self, group: str) -> list[str]:
        return [join(group, name) for name in names_in(self.attributes.get(group, {}), WEIGHTS)]

    @property
    def _root(self) -> Attributes:
        return self.attributes.get("", {})

    def with_listed_weights(self, layers: Mapping[str, Sequence[str]]) -> Self:
        """An `.h5` with just these layers and rows, both in this order: `listed_weights`, edited.

        A row that is not in its layer's group moves there. Layers and listed rows that are left out are dropped.
        """
        old, moves = self.listed_weights, dict[str, str]()
        tails = {row: row[len(join(self.home, layer)) + 1 :] for layer, rows in old.items() for row in rows}
        groups = {layer: join(self.home, layer) for layer in layers}
        for layer, rows in layers.items():
            stays = set(old.get(layer, ()))
            moves |= {row: join(groups[layer], tails.get(row, row)) for row in rows if row not in stays}
        kept = self.without_paths(tails.keys() - {row for rows in layers.values() for row in rows}).moved(moves)
        lists = {self.home: with_names(kept.attributes[self.home], LAYERS, list(layers))}
        for layer, group in groups.items():
            names = [moves.get(row, row)[len(group) + 1 :] for row in layers[layer]]
            lists[group] = with_names(kept.attributes.get(group, {}), WEIGHTS, names)
        # A layer's name may have slashes, so that its group lies inside that of a layer which is gone.
        gone = {join(self.home, layer) for layer in old if layer not in layers}
        needed = {path for each in (*lists, *(tensor.name for tensor in kept.tensors)) for path in ancestry(each)}
        attributes = {p: each for p, each in kept.attributes.items() if p in needed or gone.isdisjoint(ancestry(p))}
        return replace(kept, attributes=attributes | lists)

    def with_listed_rows(self, group: str, rows: Sequence[str]) -> Self:
        """With these of its rows as the list of a group of an `.h5`, such as `optimizer_weights`."""
        names = [row.removeprefix(f"{group}/") for row in rows]
        return self._with_attributes({group: with_names(self.attributes.get(group, {}), WEIGHTS, names)})

    def moved(self, moves: Mapping[str, str]) -> Self:
        """With rows or whole groups at other paths, all at once. Assets and an `.h5`'s lists of names follow."""
        tensors = tuple(replace(tensor, name=moved_path(tensor.name, moves)) for tensor in self.tensors)
        if len(names := {tensor.name for tensor in tensors}) < len(tensors):
            raise FixRefusedError("two weights would be stored under one path.")
        attributes: dict[str, Attributes] = {}
        for path, own in self.attributes.items():
            new = moved_path(path, moves)
            for key in (key for key in (LAYERS, WEIGHTS) if has_list(own, key)):
                start = new and f"{new}/"
                listed = (moved_path(join(path, name), moves) for name in names_in(own, key))
                own = with_names(own, key, [each.removeprefix(start) for each in listed if each.startswith(start)])
            attributes[new] = {**attributes.get(new, {}), **own}
        if clash := next((g for p in (*names, *attributes) for g in ancestry(p) if g != p and g in names), None):
            raise FixRefusedError(f"{clash!r} would be both a weight and a group.")
        asset_moves = {f"assets/{old}": f"assets/{new}" for old, new in moves.items()}
        return replace(
            self,
            tensors=tensors,
            attributes=attributes,
            assets={moved_path(name, asset_moves): source for name, source in self.assets.items()},
            shards={shard: {moved_path(path, moves) for path in paths} for shard, paths in self.shards.items()},
        )

    def as_own_tensor(self, name: str, tensor: Tensor) -> Tensor:
        return replace(super().as_own_tensor(name, tensor), role=role_of(name))

    def salvaged(self) -> Self:
        """The lists keep the names of what is lost, so that `fill-missing` can put it back in its place."""
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.stored), damage=())

    def without_paths(self, names: Collection[str]) -> Self:
        """Without these rows or whole groups. An `.h5`'s lists of names follow, and so do the assets of a group."""
        gone = set(names)

        def stays(path: str) -> bool:
            return gone.isdisjoint(ancestry(path))

        attributes = {path: own for path, own in self.attributes.items() if stays(path)}
        for path, own in attributes.items():
            for key in (key for key in (LAYERS, WEIGHTS) if has_list(own, key)):
                kept = [name for name in names_in(own, key) if stays(join(path, name))]
                attributes[path] = with_names(attributes[path], key, kept)
        return replace(
            self,
            tensors=tuple(tensor for tensor in self.tensors if stays(tensor.name)),
            attributes=attributes,
            assets={name: source for name, source in self.assets.items() if stays(name.removeprefix("assets/"))},
        )

    def without_optimizer_state(self) -> Self:
        """The training configuration stays, so the optimizer starts afresh."""
        return self.without_paths([group for group in OPTIMIZER_GROUPS if group not in self.listed_weights])

    @cached_property
    def _places(self) -> Mapping[object, Tensor]:
        """Each tensor by what Keras finds it by: its position in a list of an `.h5`, or else its path."""
        if not self.listed_weights:
            return {tensor.name: tensor for tensor in self.tensors}
        lists = ((group, self.rows_listed_in(group)) for group in self.attributes)
        return {(g, at): self.by_name[row] for g, rows in lists for at, row in enumerate(rows) if row in self.by_name}

    def _with_attributes(self, attributes: Mapping[str, Attributes]) -> Self:
        return replace(self, attributes={**self.attributes, **attributes})
