"""The zips that torch.save, torch.jit.save and torch.export.save write."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.computed import converted
from ...core.errors import DamagedError, TruncatedError, UnreadableError, UnsupportedError
from ...core.source import MemorySource, Source
from ...wire.documents import read_json
from ...wire.pickle.decoder import Pickle, read_pickle
from ...wire.pickle.records import Call, Global
from ...wire.pickle.walking import substituted
from ...wire.zip import first_extra_field, first_member_name, read_what_is_whole, read_zip
from .file import TorchFile
from .objects import Entries, entries, key_text
from .records import ORDERED_DICT, view_record
from .storage import amended, new_reference

# These promise an exact placing of the zip's entries, or stand for the old contents.
_NOT_CARRIED = (".format_version", ".storage_alignment", ".data/serialization_id", "byteorder")
_MEMBERS = ("data/", "version", "byteorder", ".", "code/", "constants", "extra/")
_OLDER_PROGRAM = "serialized_exported_program.json"  # of torch.export before 2.8, in a zip with no folder
_OLDER_PAYLOADS = ("serialized_state_dict", "serialized_constants")
_PAYLOADS = ("data/weights/", "data/constants/")
# ScalarType in torch/_export/serde/schema.py
_EXPORT_DTYPES = {
    **dict(enumerate(("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"), 1)),
    **dict(enumerate(("complex32", "complex64", "complex128", "bool", "bfloat16"), 9)),
    **dict(enumerate(("uint16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"), 28)),
    **dict(enumerate(("float8_e8m0fnu", "uint32", "uint64"), 33)),
}


def is_torch_zip(source: Source, head: bytes) -> bool:
    first = first_member_name(head).decode("latin-1")
    _, slash, inner = first.partition("/")
    # PyTorch's writer pads each header with a field of its own.
    if inner == "data.pkl" or first == _OLDER_PROGRAM or (slash and first_extra_field(head).startswith(b"FB")):
        return True
    with suppress(UnreadableError):  # one that was unpacked and packed again has its members in any order
        is_member = bool(slash) and (not inner or inner.startswith(_MEMBERS))
        return is_member and f"{first.partition('/')[0]}/data.pkl" in read_zip(source)
    return False


def read_zipped(name: str, source: Source, *, is_nested: bool = False) -> tuple[TorchFile, list[UnreadableError]]:
    members, cut = read_what_is_whole(source)
    if not any(member.info.CRC for member in members.values() if not member.compressed):  # set_crc32_options(False)
        for member in members.values():
            member.has_checksum = bool(member.info.CRC)
    folder = "" if _OLDER_PROGRAM in members else next(iter(members), "").partition("/")[0]
    inside: dict[str, Source] = {path.removeprefix(f"{folder}/"): member for path, member in members.items()}
    is_big_endian = "byteorder" in inside and inside["byteorder"].head(3) == b"big"
    others = {path: member for path, member in inside.items() if path not in _NOT_CARRIED}
    strays = tuple(path for path in members if not path.startswith(f"{folder}/"))
    file = TorchFile(name=name, original=source, folder=folder or "archive", strays=strays, others=others)
    if "data.pkl" in others:
        file = _saved(file)
    elif cut:
        raise cut.error
    elif ("archive_format" in others or _OLDER_PROGRAM in others) and not is_nested:
        file = _exported(file)
    elif "model.json" in others or ".data/extern_modules" in others:
        what = "TorchScript from before PyTorch 1.3" if "model.json" in others else "the archives of torch.package"
        raise UnsupportedError.variant(source.name, what)
    else:
        raise UnsupportedError.variant(source.name, "a zip of PyTorch's that has no data.pkl")
    if is_big_endian and file.packing != "zip":
        raise UnsupportedError.variant(source.name, "a whole model that was saved on a big-endian machine")
    file = _swapped(file) if is_big_endian else file
    if not cut:
        return file, []
    needed = cut.end + sum({ref.key: ref.nbytes for ref in file.references if ref.key not in file.storages}.values())
    return file, [TruncatedError.at(source.name, source.size, needed) if needed > source.size else cut.error]


def _pickle(member: Source) -> Pickle:
    return read_pickle(MemorySource(member.name, b"".join(member.chunks())))  # whole, so that its checksum is verified


def _saved(file: TorchFile) -> TorchFile:
    others = dict(file.others)
    pickle = _pickle(others.pop("data.pkl"))
    storages = {path.removeprefix("data/"): others.pop(path) for path in list(others) if path.startswith("data/")}
    file = replace(
        file, root=pickle.value, storages=storages, others=others, pickles_read=(pickle,), protocol=pickle.protocol
    )
    is_script = isinstance(pickle.value, Call) and str(pickle.value.target).startswith("__torch__.")
    if "constants.pkl" not in others:
        return replace(file, packing="script") if is_script else file
    constants = _pickle(others["constants.pkl"])
    held = entries(substituted(constants.value, lambda value: amended(value, "constants/"))) or []
    return replace(
        file,
        packing="script",
        storages=storages | {path: member for path, member in others.items() if path.startswith("constants/")},
        constants=[(f"CONSTANTS.c{key_text(position)}", value) for position, value in held],  # as its code calls them
        pickles_read=(pickle, constants),
    )


def _swapped(file: TorchFile) -> TorchFile:
    """As torch.load does it: by the type of the storage, so not at all for one that has none."""
    widths = {ref.key: ref.width // (2 if "complex" in ref.dtype else 1) for ref in file.references}
    types = {key: (np.dtype(f">u{widths.get(key, 1)}"), np.dtype(f"<u{widths.get(key, 1)}")) for key in file.storages}
    return replace(file, storages={key: converted(stored, *types[key]) for key, stored in file.storages.items()})


def _exported(file: TorchFile) -> TorchFile:
    """The weights and constants of all its programs, as one state dict."""
    program = _Program(file.others)
    try:
        for path, member in file.others.items():
            is_payload = path.startswith(_PAYLOADS)
            if is_payload and path.endswith("_config.json"):
                program.add_listed(path, read_json(member)["config"])
            elif (is_payload and path.endswith(".pt")) or path.startswith(_OLDER_PAYLOADS):
                program.entries += entries(program.nested(path)) or []
    except (KeyError, TypeError, AttributeError) as error:
        raise UnsupportedError.variant(member.name, "this layout of an exported program's weights") from error
    others = {path: member for path, member in file.others.items() if not path.startswith(_PAYLOADS + _OLDER_PAYLOADS)}
    root = Call(ORDERED_DICT, (), entries=program.entries)
    pickles = (Pickle(None, (), 2, 0), *program.pickles)
    return replace(file, packing="export", root=root, storages=program.storages, others=others, pickles_read=pickles)


class _Program:
    def __init__(self, members: Mapping[str, Source]) -> None:
        self._members = members
        self.entries: Entries = []
        self.storages: dict[str, Source] = {}
        self.pickles: list[Pickle] = []

    def add_listed(self, config: str, payloads: Mapping[str, Mapping[str, object]]) -> None:
        folder, _, label = config.rpartition("/")
        model = label.rsplit("_", 2)[0]
        for name, payload in payloads.items():
            path = f"{folder}/{payload['path_name']}"
            if path not in self._members:
                raise DamagedError(self._members[config].name, f"it lists {path}, which the archive lacks.")
            if "obj_" in path:  # of a custom class
                value: object = Call(Global("torch", "ScriptObject"), (path,))
            else:
                value = self.nested(path) if payload["use_pickle"] else self._view(path, payload["tensor_meta"])
            self.entries.append((name if model == "model" else f"{model}.{name}", value))

    def nested(self, path: str) -> object:
        """What torch.save wrote into one member."""
        if not self._members[path].size:
            return None
        inner, damage = read_zipped(path, self._members[path], is_nested=True)
        if damage:
            raise damage[0]
        self.pickles += inner.pickles
        self.storages |= {f"{path}/{key}": stored for key, stored in inner.storages.items()}
        return substituted(inner.root, lambda value: amended(value, f"{path}/"))

    def _view(self, path: str, meta: Any) -> Call:
        dtype, device = _EXPORT_DTYPES[meta["dtype"]], meta["device"]["type"]
        shape, strides = (tuple(size["as_int"] for size in meta[field]) for field in ("sizes", "strides"))
        stored = self.storages[path] = self._members[path]
        if not stored.size and 0 not in shape:  # a fake tensor
            return Call(
                Global("torch._utils", "_rebuild_meta_tensor_no_storage"),
                (Global("torch", dtype), shape, strides, False),
            )
        reference = new_reference(path, dtype, stored.size, str(device))
        return view_record(reference, dtype, shape, strides, meta["storage_offset"]["as_int"])
