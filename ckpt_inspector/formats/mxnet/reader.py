"""Reads the members of a checkpoint, each as far as it can be read."""

from collections.abc import Callable
from typing import TypeVar

from ...core.errors import UnreadableError
from ...core.folder import Folder
from ...core.source import Source
from ...wire.impostors import impostor
from .containers import read_params
from .contents import MXNetContents
from .members import Kind, Siblings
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
    params = attempt("params", lambda source: read_params(names["params"], source))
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


def _whole_pickle(source: Source) -> Source:
    if source.read(source.size - 1) != b".":
        raise UnreadableError(source.name, f"the pickle is cut short: it ends at byte {source.size:,}. Get it again.")
    return source
