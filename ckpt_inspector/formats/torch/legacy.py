"""The two formats from before PyTorch 1.6: five pickles in a row with the storages after them, and at first a tar."""

from ...core import limits
from ...core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ...core.source import Cursor, Source
from ...wire.archive import open_archive
from ...wire.compression import is_tar
from ...wire.pickle.decoder import Pickle, read_pickle
from ...wire.pickle.records import Call, Global, Persistent, text_of
from ...wire.pickle.walking import substituted
from .file import LEGACY_MAGIC, LEGACY_VERSION, TorchFile
from .objects import key_text
from .records import view_record
from .storage import STORAGE_DTYPES, new_reference, storage_ref, width_of

_TAR_MEMBERS = ("sys_info", "pickle", "tensors", "storages")


def is_legacy(head: bytes) -> bool:
    is_binary = head.startswith(b"\x80") and LEGACY_MAGIC.to_bytes(10, "little") in head[:32]
    return is_binary or head.startswith(b"L%dL\n." % LEGACY_MAGIC)


def is_legacy_tar(head: bytes) -> bool:
    """Each member may have a block of PAX headers before it."""
    names = (head[at : at + 100].rstrip(b"\0").decode("latin-1") for at in (0, 1024))
    return is_tar(head) and any(name in _TAR_MEMBERS for name in names)


def read_legacy(name: str, source: Source) -> tuple[TorchFile, list[UnreadableError]]:
    """Storages are little-endian, whatever machine wrote them."""
    pickles = [read_pickle(source)]
    while len(pickles) < 5:
        pickles.append(read_pickle(source, pickles[-1].end))
    _, version, _, pickle, keys = pickles
    if version.value != LEGACY_VERSION:
        raise UnsupportedError.variant(source.name, f"version {key_text(version.value)} of PyTorch's older format")
    refs = {ref.key: ref for ref in map(storage_ref, pickle.persistent) if ref}
    cursor, storages, damage = Cursor(source, keys.end, window_bytes=8), dict[str, Source](), list[UnreadableError]()
    order = list(map(key_text, keys.value)) if isinstance(keys.value, list) else []
    if not refs.keys() >= set(order):
        raise DamagedError(source.name, "it lists a storage that its pickle does not describe, so it is damaged.")
    try:
        for key in order:
            storages[key] = cursor.skip(cursor.unpack("<q")[0] * refs[key].width)
    except TruncatedError:
        needed = keys.end + sum(8 + refs[key].nbytes for key in order)
        damage.append(TruncatedError.at(source.name, source.size, max(needed, source.size + 1)))
    file = TorchFile(
        name=name,
        packing="legacy",
        root=pickle.value,
        storages=storages,
        original=source,
        pickles_read=tuple(pickles),
        protocol=pickle.protocol,
    )
    return file, damage


def read_tar(name: str, source: Source) -> tuple[TorchFile, list[UnreadableError]]:
    archive = open_archive(source)
    assert archive
    if archive.damage:
        raise archive.damage[0]
    if not archive.members.keys() >= set(_TAR_MEMBERS[1:]):
        raise DamagedError(source.name, "this tar of PyTorch's lacks its pickle, tensors or storages. Copy it again.")
    tables = _Tables(source.name)
    try:
        tables.read_storages(Cursor(archive.members["storages"], window_bytes=512))
        tables.read_tensors(Cursor(archive.members["tensors"], window_bytes=512))
    except (ValueError, TypeError, KeyError) as error:
        raise DamagedError(source.name, "its tables of storages and tensors are damaged. Copy it again.") from error
    pickle = read_pickle(archive.members["pickle"])
    root = substituted(
        pickle.value, lambda v: tables.records.get(key_text(v.id)) if isinstance(v, Persistent) else None
    )
    pickles = (pickle, *tables.pickles)
    return TorchFile(
        name=name, packing="tar", root=root, storages=tables.storages, original=source, pickles_read=pickles
    ), []


class _Tables:
    """Each is a pickled count, and then for each entry a pickled tuple with raw bytes after it."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.storages: dict[str, Source] = {}
        self.records: dict[str, Persistent | Call] = {}
        self.pickles: list[Pickle] = []

    def read_storages(self, cursor: Cursor) -> None:
        for _ in range(self._count(cursor)):
            key, device, kind = self._tuple(self._next(cursor))
            dtype = STORAGE_DTYPES[kind.name.removesuffix("Storage") if isinstance(kind, Global) else ""]
            stored = self.storages[key_text(key)] = cursor.skip(cursor.unpack("<q")[0] * width_of(dtype))
            self.records[key_text(key)] = new_reference(key_text(key), dtype, stored.size, text_of(device) or "cpu")
        for view in self._tuple(self._next(cursor)):
            key, whole, offset, size = self._tuple(view)
            reference = self.records[key_text(whole)]
            whole_id = self._tuple(reference.id if isinstance(reference, Persistent) else None)
            self.records[key_text(key)] = Persistent((*whole_id, (f"view {key_text(key)}", offset, size)))

    def read_tensors(self, cursor: Cursor) -> None:
        for _ in range(self._count(cursor)):
            key, storage, _ = self._tuple(self._next(cursor))
            (rank,) = cursor.unpack("<I4x")
            limits.RANK.check(rank, self._file)
            *sizes, offset = cursor.unpack(f"<{2 * rank + 1}q")
            if (ref := storage_ref(reference := self.records[key_text(storage)])) is None:
                raise ValueError
            self.records[key_text(key)] = view_record(
                reference, ref.dtype, tuple(sizes[:rank]), tuple(sizes[rank:]), offset
            )

    def _next(self, cursor: Cursor) -> object:
        self.pickles.append(pickle := read_pickle(cursor.source, cursor.position))
        cursor.position = pickle.end
        return pickle.value

    def _count(self, cursor: Cursor) -> int:
        if not isinstance(count := self._next(cursor), int):
            raise TypeError
        limits.TENSORS.check(count, self._file)
        return count

    @staticmethod
    def _tuple(value: object) -> tuple[object, ...]:
        if not isinstance(value, tuple | list):
            raise TypeError
        return tuple(value)
