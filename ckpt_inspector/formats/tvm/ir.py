"""An object saved with tvm.ir.save_json, and the tensors inside it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from ...core.capabilities import HasTrial, HasTypedGraph
from ...core.contents import Contents, Output, Wanted, unique_names
from ...core.errors import DamagedError, FixRefusedError, UnreadableError
from ...core.losses import Part
from ...core.shapes import InputShapes
from ...core.source import Cursor, Source
from ...core.tensor import Shape, Tensor
from ...core.text import listed
from ...core.trial import Trial
from .base64_text import Decoded, encoded
from .blob import BlobTensor, blob_of, read_blob, tensor_of
from .document import Document
from .objects import CONSTANTS, Objects
from .type_codes import Era, parse_dtype, with_lanes

TENSOR_NODE = "runtime.NDArray"
LISTED, LOST = "b64ndarrays", "nothing: the payload is lost"


class Place(NamedTuple):
    """Where a tensor is: in entry `entry` of b64ndarrays, which `node` (if any) refers to, or else in `node` itself."""

    name: str | None
    node: int | None
    mechanism: str
    entry: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class IRContents(Contents[BlobTensor], HasTypedGraph, HasTrial):
    """`places` run parallel to `tensors`."""

    document: Document
    objects: Objects
    places: tuple[Place, ...]

    @classmethod
    def of(cls, name: str, document: Document) -> Self:
        objects = Objects(document.data, document.file)
        owners = {objects.field(n, "data"): n for n, kind in enumerate(objects.types) if kind == "tir.AllocateConst"}
        places = tuple(_ffi_places(objects) if objects.is_ffi else _places(document, objects, owners))
        names = unique_names(place.name or str(position) for position, place in enumerate(places))
        tensors = tuple(
            _tensor(name, place, document, objects, owners.get(place.node) if place.node is not None else None)
            for name, place in zip(names, places, strict=True)
        )
        return cls(name=name, members=(name,), tensors=tensors, document=document, objects=objects, places=places)

    @property
    def era(self) -> Era:
        return "new" if self.objects.is_ffi else "old"

    @property
    def graph_dtypes(self) -> Mapping[str, str]:
        """An expression has inferred its types; only a bare tensor in a container is free."""
        free = {node for node in self.objects.contained() if self.objects.types[node] in (TENSOR_NODE, "ffi.Tensor")}
        pairs = zip(self.tensors, self.places, strict=True)
        return {tensor.name: tensor.dtype for tensor, place in pairs if tensor.dtype and place.node not in free}

    @cached_property
    def lost(self) -> list[BlobTensor]:
        return [tensor for tensor in self.tensors if tensor.mechanism == LOST]

    @property
    def writer(self) -> str | None:
        """The version of the TVM that saved it."""
        header = self.document.data.get("metadata" if self.objects.is_ffi else "attrs")
        return str(header["tvm_version"]) if isinstance(header, dict) and "tvm_version" in header else None

    def notes(self) -> Mapping[str, object]:
        return {"tvm_version": self.writer} if self.writer else {}

    def parts(self) -> list[Part]:
        """The saved object counts as a graph, here without the tensors' payloads."""
        nodes = list(self.objects.nodes)
        for place in self.places:
            if place.entry is None and place.node is not None:
                nodes[place.node] = {"type": self.objects.types[place.node]}
        return [Part("graph", self.name, {"root": self.objects.root, "nodes": nodes})]

    def facts(self) -> dict[str, str]:
        facts = {"Format": "TVM ffi JSON graph" if self.objects.is_ffi else "TVM reflection JSON"}
        if self.writer:
            facts["Written by"] = f"TVM {self.writer}"
        facts["Root"] = self.objects.types[self.objects.root] or "None"
        mechanisms = dict.fromkeys(place.mechanism for place in self.places if place.mechanism != LOST)
        return facts | ({"Tensors in": listed(mechanisms)} if mechanisms else {})

    def trial(self, inputs: InputShapes) -> Trial | None:
        return Trial.beside(__file__, kind="ir", file=self.name)

    def outputs(self) -> list[Output]:
        return [self.document.output(self.name, raw_controls=not self.objects.is_ffi)]

    def edited(self, **changes: Any) -> Self:
        """With some top-level keys of the JSON replaced."""
        return self.of(self.name, replace(self.document, data=self.document.data | changes))

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        nodes, entries = list(self.objects.nodes), list(self.document.data.get(LISTED) or ())
        for tensor, place in zip(self.tensors, self.places, strict=True):
            if tensor.name not in tensors:
                continue
            if place.name is None:
                raise FixRefusedError(f"the file gives tensor {tensor.name} no name, and its position proves nothing.")
            text = encoded(blob_of(tensors[tensor.name], self.era).source())
            if place.entry is not None:
                entries[place.entry] = text
            elif place.node is not None:
                rest = {key: value for key, value in nodes[place.node].items() if key != "repr_b64"}
                nodes[place.node] = rest | {"data" if self.objects.is_ffi else "repr_str": text}
        return self.edited(nodes=nodes, **({LISTED: entries} if entries else {}))

    def renamed(self, names: Mapping[str, str]) -> Self:
        raise FixRefusedError("these names belong to the saved object. Convert its tensors to tvm-params first.")

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        return self.renamed({})

    def without(self, names: Collection[str]) -> Self:
        raise FixRefusedError("the saved object cannot do without its tensors. Convert them to tvm-params first.")


def _ffi_places(objects: Objects) -> Iterator[Place]:
    holders = {
        objects.field(node, name): node
        for node in objects.keys
        for name in ("data", "value")
        if "Const" in objects.types[node]
    }
    for node, kind in enumerate(objects.types):
        if kind in ("ffi.Tensor", "ffi.NDArray"):
            name = objects.keys.get(node) or objects.keys.get(holders.get(node, node))
            yield Place(name, node, kind if objects.nodes[node].get("data") else LOST)


def _places(document: Document, objects: Objects, owners: Mapping[int | None, int]) -> Iterator[Place]:
    entries = document.data.get(LISTED, [])
    if not isinstance(entries, list):
        raise DamagedError(document.file, f'its "{LISTED}" is not a list, so it is damaged.')
    users: dict[str, int] = {}
    for node, kind in enumerate(objects.types):
        entry = str(objects.fields(node).get("data"))
        if kind in CONSTANTS and (entry not in users or (node in objects.keys and users[entry] not in objects.keys)):
            users[entry] = node
    for position in range(len(entries)):
        user = users.pop(str(position), None)
        yield Place(None if user is None else objects.keys.get(user), user, LISTED, position)
    for node in users.values():
        raise DamagedError(document.file, f"the constant in node {node} refers to no entry of {LISTED}.")
    for node, kind in enumerate(objects.types):
        if kind == TENSOR_NODE:
            variable = objects.field(owners.get(node), "buffer_var")
            name = objects.keys.get(node) or objects.string(objects.field(variable, "name"))
            yield Place(
                name, node, next((key for key in ("repr_str", "repr_b64") if objects.nodes[node].get(key)), LOST)
            )


def payload(place: Place, document: Document, objects: Objects) -> Source:
    """The base64 text of the blob."""
    if place.entry is not None:
        return document.text_of(document.data[LISTED][place.entry])
    text = document.text_of(objects.nodes[place.node or 0]["data" if objects.is_ffi else place.mechanism])
    if place.mechanism != "repr_b64":
        return text
    inner = Decoded(text)
    return inner.slice(8, inner.size - 8)  # after its length


def _tensor(name: str, place: Place, document: Document, objects: Objects, owner: int | None) -> BlobTensor:
    shape, dtype = _declared(objects, owner)
    tensor = BlobTensor(name=name, shape=shape, dtype=dtype)
    if place.mechanism != LOST:
        try:
            blob = read_blob(Cursor(Decoded(payload(place, document, objects)), window_bytes=96))
            tensor = tensor_of(name, blob, "new" if objects.is_ffi else "old")
        except UnreadableError:
            pass  # it stays unstored, which the short-payload check reports
    locate = None if place.node is None else partial(objects.path, place.node)
    return replace(tensor, mechanism=place.mechanism, locate=locate, role="weight" if place.name else "constant")


def _declared(objects: Objects, owner: int | None) -> tuple[Shape | None, str | None]:
    """What an AllocateConst says of its tensor."""
    if owner is None:
        return None, None
    dtype, lanes = parse_dtype(str(objects.fields(owner).get("dtype", "")))
    extents = objects.field(owner, "extents")
    sizes = [str(objects.fields(item).get("value")) for item in objects.items(extents)] if extents else ["unknown"]
    is_known = all(size.isascii() and size.isdigit() and len(size) < 19 for size in sizes)
    return (with_lanes(map(int, sizes), lanes) if is_known else None), dtype or None
