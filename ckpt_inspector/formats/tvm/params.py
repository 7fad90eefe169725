"""A .params blob, with or without the graph that it belongs to."""

import re
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import IO, Any, Self

from ...core import limits
from ...core.capabilities import (
    HasLoadOptions,
    HasOwnModel,
    HasPortableForm,
    HasShapeRules,
    HasTrial,
    HasTypedGraph,
    HasUnmarkedWeights,
)
from ...core.contents import Contents, Output, Wanted, unique_names
from ...core.conversion import Converter
from ...core.errors import DamagedError, ExportError, FixRefusedError, OptionError, TruncatedError, UnreadableError
from ...core.graph import Graph
from ...core.losses import Part
from ...core.shapes import Inference, InputShapes, Mismatch, fits, format_shape
from ...core.source import Cursor, Source
from ...core.tensor import Tensor
from ...core.text import listed, suggestion
from ...core.trial import Trial
from ...wire.documents import encode
from .blob import Blob, BlobTensor, blob_of, can_write, read_blob, tensor_of
from .executor_graph import ExecutorGraph
from .type_codes import Era, differs_by_era

MAGIC = struct.pack("<Q", 0xF7E58D4F05049CB7)

_BOUND_WEIGHT = re.compile(r"p\d+")  # what the compiler calls the weights that it binds
_SAMPLE_BYTES = 1 << 16
_CHOOSE_CODES = (
    "the element type of {} is a guess, since their codes fit both TVM 0.16 and 0.25. Say which wrote the file: "
    "open it with type_codes='old' or 'new', or apply tvm-type-codes with read_as."
)


@dataclass(frozen=True, kw_only=True, eq=False)
class ParamsContents(
    Contents[BlobTensor],
    HasOwnModel,
    HasTypedGraph,
    HasShapeRules,
    HasTrial,
    HasPortableForm,
    HasLoadOptions,
    HasUnmarkedWeights,
):
    """`file` is the name of the .params. `is_era_guessed` if its type codes could be of either era."""

    file: str | None = None
    era: Era = "new"
    is_era_guessed: bool = False
    reserved: int = 0
    stored_names: Mapping[str, str] | None = None  # of the rows whose names repeat in the file
    executor: ExecutorGraph | None = None

    @cached_property
    def wanted(self) -> Sequence[Wanted] | None:
        if self.executor is None:
            return None
        stored = {tensor.name for tensor in self.tensors}
        variables = self.executor.variables.items()
        weights = stored | self.executor.layer_weights
        if self.are_weights_guessed:
            weights |= self.executor.likely_weights
        return [
            Wanted(name, entry.shape) for name, entry in variables if name in weights or _BOUND_WEIGHT.fullmatch(name)
        ]

    @property
    def are_weights_guessed(self) -> bool:
        return self.file is None

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        stored, variables = {tensor.name for tensor in self.tensors}, self.executor.variables if self.executor else {}
        absent = [place.name for place in self.wanted or () if place.name not in stored]
        return (*self.tensors, *(Tensor(name=n, shape=variables[n].shape, dtype=variables[n].dtype) for n in absent))

    @cached_property
    def graph(self) -> Graph | None:
        return self.executor.view(self.by_name) if self.executor else None

    @property
    def graph_dtypes(self) -> Mapping[str, str]:
        variables = self.executor.variables if self.executor else {}
        return {name: entry.dtype for name, entry in variables.items() if entry.dtype}

    @property
    def guessed(self) -> list[str]:
        """The tensors whose element type is a guess."""
        return [tensor.name for tensor in self.tensors if self.is_era_guessed and differs_by_era(tensor.dtype)]

    def portable(self) -> tuple[Self, list[str]]:
        if self.guessed:
            raise ExportError(f"{self.name}: {_CHOOSE_CODES.format(listed(self.guessed))}")
        return self, []

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        """New values would make a fact of the guess, or be written under guessed codes."""
        if self.guessed and any(n in self.guessed or differs_by_era(t.dtype) for n, t in tensors.items()):
            raise FixRefusedError(_CHOOSE_CODES.format(listed(self.guessed)))
        return super().with_values(tensors)

    def parts(self) -> list[Part]:
        return [Part("graph", self.executor.name, self.executor.document)] if self.executor else []

    def infer(self, inputs: InputShapes) -> Inference | None:
        """The graph was compiled for the shapes that it stores, and takes no others."""
        if self.executor is None or self.graph is None or not self.executor.is_compiled:
            return None
        nodes, variables = self.graph.nodes, self.executor.variables
        for name in inputs.keys() - variables.keys():
            raise OptionError(f"{self.executor.name} has no input {name!r}. {suggestion(name, self.graph.inputs)}")
        outputs = [tuple(entry.shape for entry in entries) for entries in self.executor.entries]
        mismatches = [
            Mismatch(position, f"{node.name} was compiled as {format_shape(shapes[0])}, not {format_shape(given)}")
            for position, (node, shapes) in enumerate(zip(nodes, outputs, strict=True))
            if node.kind != "operator" and not fits(given := inputs.get(node.name), shapes[0])
        ]
        named = {
            f"{node.name}:{output}" if output else node.name: shape
            for node, shapes in zip(nodes, outputs, strict=True)
            for output, shape in enumerate(shapes)
        }
        own = {spec.name: spec.shape for spec in self.graph.input_specs}
        return Inference(named, own, outputs, [None if node.kind == "operator" else 0 for node in nodes], mismatches)

    def facts(self) -> dict[str, str]:
        facts = {"Format": "TVM graph and parameters" if self.executor else "TVM parameters"}
        if any(differs_by_era(tensor.dtype) for tensor in self.tensors):
            era = "old (to 0.16)" if self.era == "old" else "new (from 0.25)"
            facts["Type codes"] = f"{era}, a guess" if self.is_era_guessed else era
        return facts

    def load_options(self) -> dict[str, Any]:
        return {"type_codes": self.era}

    def trial(self, inputs: InputShapes) -> Trial | None:
        return Trial.beside(__file__, kind="params", file=self.file) if self.file else None

    def outputs(self) -> list[Output]:
        blobs = [tensor.blob.source() for tensor in self.tensors if tensor.blob]

        def write(out: IO[bytes]) -> None:
            keys = [encode((self.stored_names or {}).get(tensor.name, tensor.name)) for tensor in self.tensors]
            out.write(MAGIC + struct.pack("<QQ", self.reserved, len(keys)))
            out.write(b"".join(struct.pack("<Q", len(key)) + key for key in keys) + struct.pack("<Q", len(keys)))
            for blob in blobs:
                blob.copy_to(out)

        outputs = [Output(self.file, sum(blob.size for blob in blobs), write)] if self.file else []
        return outputs + ([self.executor.output()] if self.executor else [])

    def renamed(self, names: Mapping[str, str]) -> Self:
        variables = self.executor.variables if self.executor else {}
        if merged := [new for old, new in names.items() if old in variables and new in variables.keys() - names.keys()]:
            raise FixRefusedError(f"the graph already has another variable called {listed(merged)}.")
        return replace(super().renamed(names), executor=self.executor and self.executor.renamed(names))

    def without_graph(self) -> Self:
        return replace(self, executor=None)

    def as_own_tensor(self, name: str, tensor: Tensor) -> BlobTensor:
        if self.file is None:
            raise FixRefusedError("there is no readable .params to add to. Convert the other checkpoint to tvm-params.")
        return tensor_of(name, blob_of(tensor, self.era), self.era)


def read_params(name: str, source: Source, era: Era | None) -> ParamsContents:
    """Names come first in this format, so those of a file that is cut short are all known."""
    cursor = Cursor(source, window_bytes=1024)
    if not MAGIC.startswith(head := source.head(len(MAGIC))):
        raise DamagedError(source.name, f"it starts with {head!r}, so it holds no TVM parameters, despite its name.")
    _, reserved, count = cursor.unpack("<8sQQ")
    limits.TENSORS.check(count, source.name)
    keys = [cursor.take(cursor.unpack("<Q")[0]).decode("utf-8", "surrogateescape") for _ in range(count)]
    blobs, damage = list[Blob](), list[UnreadableError]()
    try:
        if cursor.unpack("<Q")[0] != count:
            raise DamagedError(source.name, "it lists other numbers of names and of tensors, so it is damaged.")
        for _ in keys:
            blobs.append(blob := read_blob(cursor))
            if blob.body.size < blob.nbytes:
                raise TruncatedError.at(source.name, source.size, source.size + blob.nbytes - blob.body.size)
    except UnreadableError as error:
        damage.append(error)
    era, is_guessed = (era, False) if era else _era_of(blobs)
    names = unique_names(keys)
    tensors = [tensor_of(name, blob, era) for name, blob in zip(names, blobs, strict=False)]
    tensors += [BlobTensor(name=name, shape=None, dtype=None) for name in names[len(blobs) :]]
    return ParamsContents(
        name=name,
        members=(name,),
        tensors=tuple(tensors),
        damage=tuple(damage),
        file=name,
        era=era,
        is_era_guessed=is_guessed,
        reserved=reserved,
        stored_names={name: key for name, key in zip(names, keys, strict=True) if name != key},
    )


def _era_of(blobs: Sequence[Blob]) -> tuple[Era, bool]:
    """The file has no version. Decide once for all of it, and say whether that is a guess."""
    codes = {blob.code for blob in blobs}
    largest = max((max(blob.body.head(_SAMPLE_BYTES), default=0) for blob in blobs if blob.code == (6, 8)), default=0)
    if largest > 1:  # no bool holds that
        return "old", False
    if any(8 <= code <= 17 for code, _ in codes):
        return "new", False
    if (1, 1) in codes:
        return "old", False
    if (6, 8) in codes:  # as float8, only zeros would be plausible
        return "new", largest == 0
    return ("old", True) if (7, 8) in codes else ("new", False)  # e5m2 is far commoner than e3m4


def _converted(name: str, tensors: Sequence[Tensor], source: Contents) -> ParamsContents:
    made = tuple(tensor_of(tensor.name, blob_of(tensor, "new"), "new") for tensor in tensors)
    return ParamsContents(name=name, members=(name,), tensors=made, file=name)


CONVERTER = Converter("tvm-params", "TVM .params", (".params",), can_write, _converted, ("tvm",))
