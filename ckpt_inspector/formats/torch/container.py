"""The two ways in which torch.save packs a pickle with its storages."""

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import IO

from ...core.contents import Output
from ...core.errors import TruncatedError, UnreadableError
from ...core.format import Confidence
from ...core.source import Cursor, MemorySource, Source
from ...wire.pickle import Dict, Pickle, read_pickle, text_of
from ...wire.pickle.writer import pickled
from ...wire.zip import first_member_name, is_zip, read_what_is_whole, write_zip
from .storage import StorageRef, storage_ref

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_ALIGNMENT = 64
# These promise an exact placing of the zip's entries, or stand for the old contents.
_NOT_CARRIED = (".format_version", ".storage_alignment", ".data/serialization_id")


@dataclass(frozen=True, eq=False)
class Container:
    """`preamble` is the legacy format's first three pickles. A zip has none, but a `folder` and perhaps `others`."""

    storages: Mapping[str, Source] = field(default_factory=dict)
    preamble: Source | None = None
    folder: str = "archive"
    others: Mapping[str, Source] = field(default_factory=dict)

    @property
    def is_script(self) -> bool:
        return "constants.pkl" in self.others

    def output(self, name: str, pickle: Source, storages: Mapping[str, tuple[StorageRef, Source]]) -> Output:
        size = pickle.size + sum(source.size for _, source in storages.values())
        if preamble := self.preamble:

            def write(out: IO[bytes]) -> None:
                for part in (preamble, pickle, pickled(name, list(storages), 2)):
                    part.copy_to(out)
                for ref, source in storages.values():
                    out.write(struct.pack("<q", source.size // ref.width))
                    source.copy_to(out)

            return Output(name, size, write)
        members = {"data.pkl": pickle, **{f"data/{key}": source for key, (_, source) in storages.items()}}
        members |= self.others or _basics(name)
        paths = [(f"{self.folder}/{member}", source) for member, source in members.items()]
        return Output(name, size, lambda out: write_zip(out, paths, align=_ALIGNMENT))


def probe(source: Source, head: bytes) -> Confidence:
    first = first_member_name(head).partition(b"/")[2]
    is_legacy = head.startswith(b"\x80") and _LEGACY_MAGIC.to_bytes(10, "little") in head[:32]
    is_packed = first in (b"data.pkl", b"version") or (first.startswith(b"data/") and first[5:].isdigit())
    return Confidence.SURE if is_legacy or is_packed else Confidence.NO


def read_container(source: Source) -> tuple[Container, Pickle, list[UnreadableError]]:
    return _read_zip(source) if is_zip(source.head(4)) else _read_legacy(source)


def _read_zip(source: Source) -> tuple[Container, Pickle, list[UnreadableError]]:
    members, cut = read_what_is_whole(source)
    folder = next(iter(members), "").partition("/")[0]
    inside: dict[str, Source] = {name.removeprefix(f"{folder}/"): member for name, member in members.items()}
    if "data.pkl" not in inside:
        raise (
            cut.error
            if cut
            else UnreadableError(source.name, "this zip has no data.pkl, so torch.save did not write it.")
        )
    if "byteorder" in inside and inside["byteorder"].head(3) == b"big":
        raise _big_endian(source)
    data = inside.pop("data.pkl")
    pickle = read_pickle(MemorySource(data.name, b"".join(data.chunks())))  # whole, so that its checksum is verified
    storages = {name.removeprefix("data/"): inside.pop(name) for name in list(inside) if name.startswith("data/")}
    others = {name: member for name, member in inside.items() if name not in _NOT_CARRIED}
    damage = []
    if cut:
        refs = {ref.key: ref for ref in map(storage_ref, pickle.persistent) if ref}
        needed = cut.end + sum(ref.elements * ref.width for key, ref in refs.items() if key not in storages)
        damage.append(TruncatedError.at(source.name, source.size, needed) if needed > source.size else cut.error)
        others = _basics(source.name) | others
    return Container(storages, None, folder, others), pickle, damage


def _basics(file: str) -> dict[str, Source]:
    """The members that torch.load wants besides the data."""
    return {"byteorder": MemorySource(file, b"little"), "version": MemorySource(file, b"3\n")}


def _read_legacy(source: Source) -> tuple[Container, Pickle, list[UnreadableError]]:
    magic = read_pickle(source)
    version = read_pickle(source, magic.end)
    system = read_pickle(source, version.end)
    if isinstance(system.value, Dict) and system.value.by_text().get("little_endian") is False:
        raise _big_endian(source)
    pickle = read_pickle(source, system.end)
    keys = read_pickle(source, pickle.end)
    refs = {ref.key: ref for ref in map(storage_ref, pickle.persistent) if ref}
    cursor, storages, damage = Cursor(source, keys.end, window_bytes=8), dict[str, Source](), list[UnreadableError]()
    order = [text_of(key) or str(key) for key in keys.value] if isinstance(keys.value, list) else []
    if not refs.keys() >= set(order):
        raise UnreadableError(source.name, "it lists a storage that its pickle does not describe, so it is damaged.")
    try:
        for key in order:
            storages[key] = cursor.skip(cursor.unpack("<q")[0] * refs[key].width)
    except TruncatedError:
        needed = keys.end + sum(8 + refs[key].elements * refs[key].width for key in order)
        damage.append(TruncatedError.at(source.name, source.size, max(needed, source.size + 1)))
    # torch.load runs all five pickles, so one hidden among the others would run too.
    asked = dict.fromkeys(name for part in (magic, version, system, pickle, keys) for name in part.globals)
    return Container(storages, source.slice(0, system.end)), replace(pickle, globals=tuple(asked)), damage


def _big_endian(source: Source) -> UnreadableError:
    return UnreadableError(source.name, "it was saved on a big-endian machine. Load and save it again with PyTorch.")
