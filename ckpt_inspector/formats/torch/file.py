"""One file of PyTorch's, as it was read or as it would be written."""

import struct
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, Any, Literal, Self

from ...core.contents import Output
from ...core.errors import ExportError
from ...core.source import MemorySource, Source
from ...core.text import listed
from ...wire.pickle.decoder import Pickle, read_pickle
from ...wire.pickle.records import Bytes, Call, Dict, Global, Persistent, text_of
from ...wire.pickle.walking import globals_in, objects_in
from ...wire.pickle.writer import pickled
from ...wire.zip import write_zip
from .objects import Entries
from .plain import simplified
from .records import core_of
from .storage import UNTYPED_STORAGE, StorageRef, storage_ref
from .tree import Node, tree_of
from .values import ValueReader, Values

LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
LEGACY_VERSION = 1001

_ALIGNMENT = 64
_VERSIONS = ("version", ".data/version")
_HIGHEST_VERSION = 10
_SYSTEM = Dict(
    [
        ("protocol_version", LEGACY_VERSION),
        ("little_endian", True),
        ("type_sizes", Dict([("short", 2), ("int", 4), ("long", 4)])),
    ]
)

# What wrote it: torch.save since 1.6, before that, and at first; torch.jit.save; torch.export.save.
Packing = Literal["zip", "legacy", "tar", "script", "export"]


@dataclass(frozen=True, eq=False, kw_only=True)
class TorchFile:
    """`root` is what loading it gives, as inert records. `original` are its bytes, until it is edited."""

    name: str
    packing: Packing = "zip"
    root: object = None
    storages: Mapping[str, Source] = field(default_factory=dict)
    original: Source | None = None
    pickles_read: tuple[Pickle, ...] = ()
    protocol: int = 2
    folder: str = "archive"  # in the zip
    strays: tuple[str, ...] = ()  # the zip's members outside that folder
    others: Mapping[str, Source] = field(default_factory=dict)  # the zip's members that are only copied
    constants: Entries = field(default_factory=list)  # of TorchScript, which are among those
    known: dict[Hashable, Any] = field(default_factory=dict)  # for `ValueReader`

    @cached_property
    def tree(self) -> Node:
        return tree_of(self.root, self.name, self.constants)

    @cached_property
    def values(self) -> dict[Node, Values]:
        reader = ValueReader(self.name, self.storages, self.known)
        return {leaf: reader.read(leaf.value) for leaf in self.tree.leaves()}

    @cached_property
    def pickles(self) -> tuple[Pickle, ...]:
        """All that loading it would run."""
        return self.pickles_read or (read_pickle(self._pickled({})),)

    @cached_property
    def asked_for(self) -> list[Global]:
        return list(dict.fromkeys(name for pickle in self.pickles for name in pickle.globals))

    @cached_property
    def references(self) -> list[StorageRef]:
        if self.packing in ("zip", "legacy") and self.pickles_read:
            found: Any = (reference for pickle in self.pickles_read for reference in pickle.persistent)
        else:
            found = objects_in((self.root, self.constants))
        return [ref for ref in map(storage_ref, found) if ref]

    @cached_property
    def unlisted_storages(self) -> list[str]:
        """Those that are part of no tensor with a name."""
        keys = {ref.key for ref in self.references} - {
            held.storage.key for held in self.values.values() if held.storage
        }
        if keys:  # indices and scales have storages too
            cores = [core_of(leaf.value) for leaf in self.values if isinstance(leaf.value, Call)]
            keys -= {ref.key for ref in map(storage_ref, objects_in(cores)) if ref}
        return sorted(keys)

    def edited(self, root: object, **changes: Any) -> Self:
        packing = self.packing
        if packing in ("legacy", "tar"):
            packing = "zip" if UNTYPED_STORAGE in globals_in(root) else "legacy"
        return replace(self, **{"packing": packing, **changes}, root=root, original=None, pickles_read=())

    def as_saved(self, root: object, **changes: Any) -> Self:
        """As torch.save would write it: without the code and the other members of a whole model's archive."""
        if self.packing in ("script", "export"):
            changes = {"packing": "zip", "others": {}, "constants": [], **changes}
        return self.edited(root, **changes)

    def output(self) -> Output:
        if self.original:
            return Output.copied(self.name, self.original)
        used: dict[tuple[str, int], tuple[StorageRef, Source]] = {}
        pickle = self._pickled(used)
        if absent := [key for key, _ in used if key not in self.storages]:
            raise ExportError(f"{self.name}: the storage {absent[0]} is not in the file. Apply drop-objects first.")
        size = pickle.size + sum(source.size for _, source in used.values())
        if self.packing == "legacy":

            def write(out: IO[bytes]) -> None:
                for header in (LEGACY_MAGIC, LEGACY_VERSION, _SYSTEM):
                    pickled(self.name, header, 2).copy_to(out)
                pickle.copy_to(out)
                pickled(self.name, [ref.key for ref, _ in used.values()], 2).copy_to(out)
                for ref, source in used.values():
                    out.write(struct.pack("<q", source.size // ref.width))
                    source.copy_to(out)

            return Output(self.name, size, write)
        members = {"data.pkl": pickle, **{f"data/{ref.key}": source for ref, source in used.values()}}
        members["byteorder"] = MemorySource(self.name, b"little")
        members |= self.others
        if members.keys().isdisjoint(_VERSIONS):
            members["version"] = MemorySource(self.name, b"3\n")
        paths = [(f"{self.folder}/{member}", source) for member, source in members.items()]
        return Output(self.name, size, lambda out: write_zip(out, paths, align=_ALIGNMENT))

    @cached_property
    def has_foreign_references(self) -> bool:
        """Besides storages, only the older formats have references: to the source of a module's class."""
        ids = (r.id for pickle in self.pickles for r in pickle.persistent if not storage_ref(r))
        if self.packing == "legacy":
            return any(not (isinstance(each, tuple) and each and text_of(each[0]) == "module") for each in ids)
        return self.packing != "tar" and any(True for _ in ids)

    @cached_property
    def has_binary_text(self) -> bool:
        """Whether some `str` of Python 2's is no UTF-8."""
        if all(pickle.opcodes.isdisjoint(("STRING", "BINSTRING", "SHORT_BINSTRING")) for pickle in self.pickles):
            return False
        return any(
            isinstance(v, Bytes) and v.kind == "str" and isinstance(simplified(v), Bytes) for v in objects_in(self.root)
        )

    @property
    def flaw(self) -> str:
        """Why no release loads it, though all of it can be read. Any edit mends that."""
        if self.packing == "zip" and self.original is not None and self.others.keys().isdisjoint(_VERSIONS):
            return "is a zip with no member called version, which PyTorch asks for first"
        if self.packing == "zip" and self.original is not None and self.strays:
            return f"has {listed(self.strays)} outside the zip's folder {self.folder}, which PyTorch refuses"
        if self.packing == "legacy" and UNTYPED_STORAGE in self.asked_for:
            return "is in the format from before 1.6, from which PyTorch cannot load newer types such as float8"
        return ""

    @cached_property
    def has_known_version(self) -> bool:
        versions = (self.others[name].head(16).strip() for name in _VERSIONS if name in self.others)
        return all(version.isdigit() and 1 <= int(version) <= _HIGHEST_VERSION for version in versions)

    def _pickled(self, used: dict[tuple[str, int], tuple[StorageRef, Source]]) -> Source:
        """Storages are numbered afresh, and noted in `used`."""
        is_legacy = self.packing == "legacy"

        def persistent_id(reference: Persistent) -> object:
            if (ref := storage_ref(reference)) is None or not isinstance(reference.id, tuple):
                return reference.id
            # A zip has no references into the middle of a storage, so there such a one gets a storage of its own.
            skipped = 0 if is_legacy else min(ref.skipped, ref.elements)
            if (ref.key, skipped) not in used:
                source = self.storages.get(ref.key) or MemorySource(self.name, b"")
                stop = source.size - source.size % ref.width  # in a salvage, not what the pickle said
                start = min(skipped * ref.width, stop)
                used[ref.key, skipped] = ref._replace(key=str(len(used))), source.slice(start, stop - start)
            (written, source), view = used[ref.key, skipped], (*reference.id, None)[5:6] if is_legacy else ()
            return "storage", reference.id[1], written.key, ref.device, source.size // ref.width, *view

        return pickled(self.name, self.root, 2 if self.protocol <= 2 else 3, persistent_id)
