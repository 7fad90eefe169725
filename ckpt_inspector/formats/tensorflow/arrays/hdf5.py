"""TensorLayer 2's HDF5 weights.

A group lists the layers inside it in `layer_names`, and a layer its datasets in `weight_names`. The loader assigns a
layer's weights by their position in that list, whatever their names.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from ....core.contents import Output
from ....core.dtypes import is_numeric, numpy_dtype
from ....core.errors import DamagedError, ExportError, FixRefusedError, UnsupportedError
from ....core.folder import Folder
from ....core.losses import Loss, Part
from ....core.source import Source
from ....core.tensor import Tensor
from ....core.text import listed
from ....wire.hdf5 import MAGIC, Attributes, Dataset, read_hdf5, write_hdf5
from ..store import Stored, TensorStore

_LAYERS, _WEIGHTS = "layer_names", "weight_names"
_KERAS = "keras_version"  # Keras uses the same layout
_PROBE_BYTES = 1 << 20  # the root's attributes are written first, but a model's configuration may be among them


@dataclass(frozen=True, slots=True, kw_only=True)
class Hdf5Tensor(Tensor):
    path: str  # its name when it was read
    layer: str | None  # the group that listed it


def lists_layers(source: Source, head: bytes) -> bool:
    return head.startswith(MAGIC) and _LAYERS.encode() in source.head(_PROBE_BYTES)


def read(folder: Folder, name: str) -> Stored:
    source = folder.open(name)
    file = read_hdf5(source)
    if _LAYERS not in file.attributes[""] or _KERAS in file.attributes[""]:
        raise UnsupportedError.variant(source.name, "HDF5 files that neither TensorLayer nor Keras saved")
    layers, damage = _layers(file.attributes), dict(file.unreadable)
    owners = {_join(layer, weight): layer for layer in layers for weight in _names(file.attributes, layer, _WEIGHTS)}
    for path in (*layers, *owners):
        if path not in damage and path not in (file.datasets if path in owners else file.attributes):
            damage[path] = DamagedError(source.name, f"it lists {path!r}, but does not hold it.")
    tensors = []
    for path in dict.fromkeys([*owners, *file.datasets]):
        found = file.datasets.get(path)
        shape, dtype, data = (found.shape, found.dtype.name, found.values) if found else (None, None, None)
        tensors.append(Hdf5Tensor(name=path, shape=shape, dtype=dtype, data=data, path=path, layer=owners.get(path)))
    store = Hdf5Store(
        path=name,
        groups={path: values for path, values in file.attributes.items() if path not in file.datasets},
        dataset_attributes={path: file.attributes.get(path, {}) for path in file.datasets},
        skipped_attributes=tuple(file.skipped_attributes),
    )
    return Stored(store, (name,), tuple(tensors), (file.cut,) if file.cut else tuple(damage.values()))


@dataclass(frozen=True, kw_only=True, eq=False)
class Hdf5Store(TensorStore):
    title = "TensorLayer HDF5"

    groups: Mapping[str, Attributes]
    dataset_attributes: Mapping[str, Attributes]
    skipped_attributes: tuple[str, ...]

    def outputs(self, tensors: Sequence[Tensor]) -> list[Output]:
        if moved := self._moved(tensors):
            raise ExportError(f"{self.path}: {_misplaced(moved)} Convert it to a format that loads by name.")

        def write(out: IO[bytes]) -> None:
            kept = {t.name: self.dataset_attributes.get(t.path, {}) for t in tensors if isinstance(t, Hdf5Tensor)}
            write_hdf5(out, self.path, {t.name: self._dataset(t) for t in tensors}, self._listings(tensors) | kept)

        return [Output(self.path, sum(tensor.dense_nbytes for tensor in tensors), write)]

    def check_removal(self, tensors: Sequence[Tensor], names: Collection[str]) -> None:
        if moved := self._moved([tensor for tensor in tensors if tensor.name not in names]):
            raise FixRefusedError(f"{_misplaced(moved)} Drop those too, or convert the file first.")

    def export_losses(self, tensors: Sequence[Tensor]) -> list[Loss]:
        weights = self._weights(tensors, self._places(tensors))
        short = [layer for layer in weights if len(weights[layer]) < len(_names(self.groups, layer, _WEIGHTS))]
        losses = [
            Loss("behaviour", "The last weights of {}: TensorLayer leaves them as they were initialised.", short),
            Loss("metadata", "The attributes {}, which hold neither numbers nor text.", self.skipped_attributes),
        ]
        return [loss for loss in losses if loss.names]

    def parts(self, tensors: Sequence[Tensor]) -> list[Part]:
        holders = {t.name: self.dataset_attributes.get(t.path, {}) for t in tensors if isinstance(t, Hdf5Tensor)}
        return [
            Part("metadata", _join(path, name), np.asarray(value).tolist())
            for path, attributes in {**self.groups, **holders}.items()
            for name, value in attributes.items()
            if name not in (_LAYERS, _WEIGHTS)
        ] + [Part("object", _LAYERS, len(_layers(self.groups)) - 1)]

    @property
    def has_fixed_width_names(self) -> bool:
        listings = (np.asarray(g[key]) for g in self.groups.values() for key in (_LAYERS, _WEIGHTS) if key in g)
        return all(names.dtype.kind == "S" or not names.size for names in listings)

    def _moved(self, tensors: Sequence[Tensor]) -> list[str]:
        """Those that would not be at their old position in their layer's list."""
        old = {
            (layer, _join(layer, weight)): position
            for layer in self.groups
            for position, weight in enumerate(_names(self.groups, layer, _WEIGHTS))
        }
        paths = {tensor.name: tensor.path if isinstance(tensor, Hdf5Tensor) else tensor.name for tensor in tensors}
        return [
            name
            for layer, names in self._weights(tensors, {path: path for path in self.groups}).items()
            for position, name in enumerate(names)
            if old.get((layer, paths[name]), position) != position
        ]

    def _dataset(self, tensor: Tensor) -> Dataset:
        _, shape, dtype = tensor.parts()
        if not is_numeric(dtype) or not hasattr(np, dtype):
            raise ExportError(f"{self.path}: HDF5 cannot hold {tensor.name!r}, whose type is {dtype}. Drop it.")
        return Dataset(shape, numpy_dtype(dtype), tensor.dense())

    def _places(self, tensors: Sequence[Tensor]) -> dict[str, str]:
        """The path of each group in an export: a layer is renamed along with its weights."""
        moved: dict[str, str] = {"": ""}
        for tensor in tensors:
            if isinstance(tensor, Hdf5Tensor) and tensor.layer:
                old, new = tensor.layer.split("/"), tensor.name.split("/")[:-1]
                for depth in range(1, len(old) + 1):
                    place = "/".join(new[:depth])
                    if len(new) < depth or moved.setdefault("/".join(old[:depth]), place) != place:
                        raise ExportError(
                            f"{self.path}: {tensor.name!r} has left the other weights of the layer {tensor.layer!r}. "
                            "Their names must all start with the layer's."
                        )
        for path in sorted(self.groups):
            parent, _, name = path.rpartition("/")
            moved.setdefault(path, _join(moved[parent], name))
        places = {path: moved[path] for path, attributes in self.groups.items() if attributes or not path}
        if len(set(places.values())) < len(places):
            raise ExportError(f"{self.path}: two layers would have one name. Rename the weights of one of them.")
        return places

    def _weights(self, tensors: Sequence[Tensor], places: Mapping[str, str]) -> dict[str, list[str]]:
        """What each layer lists. A tensor from elsewhere joins the innermost layer that its name starts with."""
        weights: dict[str, list[str]] = {path: [] for path in places if _WEIGHTS in self.groups[path]}
        for tensor in tensors:
            around = (path for path in weights if tensor.name.startswith(f"{places[path]}/"))
            layer = tensor.layer if isinstance(tensor, Hdf5Tensor) else max(around, key=len, default=None)
            if layer is not None:
                weights[layer].append(tensor.name)
        return weights

    def _listings(self, tensors: Sequence[Tensor]) -> dict[str, Attributes]:
        places = self._places(tensors)
        groups = {place: dict(self.groups[path]) for path, place in places.items()}
        for path, names in self._weights(tensors, places).items():
            groups[places[path]][_WEIGHTS] = _listing(places[path], names)
        for path, place in places.items():
            if _LAYERS in groups[place]:
                inner = (_join(path, name) for name in _names(self.groups, path, _LAYERS))
                groups[place][_LAYERS] = _listing(place, [places[layer] for layer in inner if layer in places])
        return {**groups}


def _misplaced(names: Sequence[str]) -> str:
    return f"TensorLayer loads a layer's weights by position, so {listed(names)} would go to the wrong variables."


def _layers(groups: Mapping[str, Attributes]) -> list[str]:
    """The root, then every layer in the model's order. A layer that wraps a model lists layers of its own."""
    found: dict[str, None] = {}
    pending = [""]
    while pending:
        if (path := pending.pop()) not in found:
            found[path] = None
            pending += [_join(path, name) for name in reversed(_names(groups, path, _LAYERS))]
    return list(found)


def _names(groups: Mapping[str, Attributes], path: str, attribute: str) -> list[str]:
    names = np.ravel(groups.get(path, {}).get(attribute, [])).tolist()
    return [name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in names]


def _listing(group: str, paths: Sequence[str]) -> np.ndarray:
    """Of fixed width, since TensorLayer decodes each name, and h5py 3 hands it the other kind already decoded."""
    return np.array([path.removeprefix(f"{group}/").encode() for path in paths], "S")


def _join(group: str, name: str) -> str:
    return f"{group}/{name}" if group else name
