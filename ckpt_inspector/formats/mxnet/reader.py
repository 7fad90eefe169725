"""Reads the members of a checkpoint, each as far as it can be read."""

from ...core.damage import Attempts
from ...core.folder import Folder
from ...wire.impostors import genuine
from .containers import read_params
from .contents import MXNetContents
from .members import Siblings
from .states.reading import read_states
from .symbol_json import read_symbol


def read(folder: Folder, entry: str) -> MXNetContents:
    names = {kind: member.name for kind, member in Siblings(folder).group(entry).items()}
    attempt = Attempts()
    symbol = attempt(lambda name: read_symbol(genuine(folder.open(name))), names.get("symbol"))
    params = attempt(lambda name: read_params(name, genuine(folder.open(name))), names.get("params"))
    states = attempt(lambda name: read_states(genuine(folder.open(name))), names.get("states"))
    attempt.require(symbol or params or states)
    return MXNetContents(
        name=names.get("params", entry),
        members=tuple(names[kind] for kind in ("symbol", "params", "states") if kind in names),
        tensors=params.arrays if params else (),
        damage=(*attempt.damage, *(params.damage if params else ())),
        params=params.file if params else None,
        symbol=symbol,
        symbol_name=names.get("symbol"),
        states_name=names.get("states"),
        states=states,
    )
