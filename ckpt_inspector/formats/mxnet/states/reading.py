"""Reads a .states pickle. Nothing in it is run, and only the headers of its arrays are read."""

import codecs
from collections.abc import Iterator

import numpy as np

from ....core.computed import joined, repeated
from ....core.errors import DamagedError, LimitError, UnsupportedError
from ....core.source import Cursor, MemorySource, Source
from ....wire.pickle.arrays import ARRAY_GLOBALS
from ....wire.pickle.decoder import read_pickle
from ....wire.pickle.latin1 import from_utf8
from ....wire.pickle.records import Bytes, Call, Dict, Global, LongText, text_of
from ..ndarray import read_record
from .model import Key, States, Tree
from .optimizer import Optimizer, attributes_of, class_of, key_of

_MOST_PARTS = 64  # of one parameter's state, which has at most seven in MXNet's own optimizers
_HEADER_BYTES = 4096  # holds any record's header, even at two bytes a character
_OWN_MODULES = ("ndarray", "numpy", "optimizer", "lr_scheduler", "gluon", "symbol", "initializer", "context")
_PLUMBING = ARRAY_GLOBALS | {
    *(Global(module, "_reconstructor") for module in ("copy_reg", "copyreg")),
    *(Global(module, name) for module in ("__builtin__", "builtins") for name in ("object", "set")),
    Global("collections", "OrderedDict"),
}


def read_states(source: Source) -> States:
    pickle = read_pickle(source)
    match pickle.value:
        case Dict(entries):
            optimizer = None
        case (Dict(entries), Call() as record) if kind := class_of(record):
            optimizer = Optimizer(record, kind)
        case _:
            raise _damaged(source.name, "its pickle holds no dictionary of optimizer states")
    trees: dict[Key, Tree] = {}
    for stored_key, state in entries:
        if (key := key_of(stored_key)) is None:
            raise UnsupportedError.variant(source.name, "states under a key that is neither an index nor a name")
        trees[key] = _tree(state, source.name, iter(range(_MOST_PARTS)))
    foreign = tuple(name for name in pickle.globals if name not in _PLUMBING and not _is_own_class(name))
    return States(trees, optimizer, 2 if pickle.protocol < 3 else 3, source, foreign)


def _is_own_class(name: Global) -> bool:
    package, module, *_ = (*name.module.split("."), "")
    is_class = name.name.isidentifier() and (name.name[0].isupper() or name.name == "ndarray")
    return package == "mxnet" and module in _OWN_MODULES and is_class


def _tree(value: object, file: str, allowance: Iterator[int]) -> Tree:
    if next(allowance, None) is None:
        raise LimitError(file, f"one parameter's state has over {_MOST_PARTS} parts, which is more than is read.")
    if isinstance(value, tuple | list):
        return type(value)(_tree(branch, file, allowance) for branch in value)
    kind, handle = class_of(value), attributes_of(value).get("handle")
    if handle is None or not (kind and _is_own_class(kind) and kind.name.lower().endswith("ndarray")):
        return value
    array = read_record(Cursor(_record(handle, file), window_bytes=256)).named("")
    return array if array.stored else value


def _record(handle: object, file: str) -> Source:
    """The bytes of a bytearray, in each way that a protocol spells one."""
    match handle:
        case Call(target=Global(name="bytearray"), args=(Bytes() | Call() as inner,)):
            handle = inner
    match handle:
        case Bytes(source=source):
            return source
        case Call(target=Global(name="bytearray" | "encode"), args=(str() | LongText() as text, codec)):
            if text_of(codec) in ("latin1", "latin-1"):
                try:
                    if isinstance(text, str):
                        return MemorySource(file, text.encode("latin-1"))
                    return _decoded(text.utf8)
                except UnicodeError as error:
                    raise _damaged(file, "the text of an array is not Latin-1") from error
    raise _damaged(file, "an array holds no record")


def _decoded(utf8: Source) -> Source:
    """A record stored as text. Its length is taken from its header, since counting characters would read it all."""
    text = codecs.getincrementaldecoder("utf-8")().decode(utf8.head(_HEADER_BYTES))
    head = MemorySource(utf8.name, text.encode("latin-1"))
    if utf8.size <= _HEADER_BYTES:
        return head
    padded = Cursor(joined(utf8.name, [head, repeated(utf8.name, np.zeros(1, np.uint8), utf8.size)]))
    read_record(padded)
    return joined(utf8.name, [head, from_utf8(utf8, padded.position).slice(head.size, padded.position - head.size)])


def _damaged(file: str, cause: str) -> DamagedError:
    return DamagedError(file, f"{cause}, so it is damaged or no .states file. Get it again, or use create-state.")
