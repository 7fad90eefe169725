"""Reads the members of a checkpoint, each as far as it can be read."""

from collections.abc import Callable
from typing import TypeVar

from ...core.errors import UnreadableError
from ...core.folder import Folder
from ...core.source import Source
from ...wire import npy
from ...wire.impostors import impostor
from ...wire.zip import is_zip
from .contents import MXNetContents
from .members import Kind, Siblings
from .npz import read_npz, read_single
from .params import LIST_MAGIC, Params, read_list
from .symbol_json import read_symbol

T = TypeVar("T")


def read(folder: Folder, entry: str) -> MXNetContents:
    names = {kind: member.name for kind, member in Siblings(folder).group(entry).items()}
    damage: list[UnreadableError] = []

    def attempt(kind: Kind, parse: Callable[[Source], T]) -> T | None:
        if kind not in names:
            return None
        try:
            source = folder.open(names[kind])
            if error := impostor(source):
                raise error
            return parse(source)
        except UnreadableError as error:
            damage.append(error)
            return None

    symbol = attempt("symbol", read_symbol)
    params = attempt("params", lambda source: _read_params(names["params"], source))
    states = attempt("states", _whole_pickle)
    if not (symbol or params or states):
        raise damage[0]
    return MXNetContents(
        name=names.get("params", entry),
        members=tuple(names[kind] for kind in ("symbol", "params", "states") if kind in names),
        tensors=params.arrays if params else (),
        damage=(*damage, *(params.damage if params else ())),
        params=params.file if params else None,
        symbol=symbol,
        symbol_name=names.get("symbol"),
        states_name=names.get("states"),
        states=states,
    )


def _read_params(name: str, source: Source) -> Params:
    head = source.head(len(LIST_MAGIC))
    if LIST_MAGIC.startswith(head):
        return read_list(name, source)
    if is_zip(head):
        return read_npz(name, source)
    if head.startswith(npy.MAGIC):
        return read_single(name, source)
    raise UnreadableError(
        source.name, f"it starts with {head!r}, so it is not a file of MXNet arrays, despite its name."
    )


def _whole_pickle(source: Source) -> Source:
    if source.read(source.size - 1) != b".":
        raise UnreadableError(source.name, f"the pickle is cut short: it ends at byte {source.size:,}. Get it again.")
    return source
