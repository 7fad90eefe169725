"""Reads whichever kind of TVM file was opened, with its companions."""

from dataclasses import replace

from ...core.contents import Contents
from ...core.damage import Attempts
from ...core.folder import Folder
from ...core.format import sniff
from ...core.options import Option
from ...wire.impostors import genuine
from .blob import BlobTensor
from .cache import read_cache
from .document import read_document
from .executor_graph import read_graph
from .ir import IRContents
from .members import by_stem, companion, kind_of
from .params import ParamsContents, read_params
from .type_codes import Era

TYPE_CODES = Option(
    "type_codes", "choice", "Whether a .params file has the codes of TVM 0.16 or of 0.25.", choices=("old", "new")
)


def read(folder: Folder, entry: str, type_codes: Era | None = None) -> Contents[BlobTensor]:
    kind = sniff(kind_of, folder, entry)
    if kind == "ir":
        return IRContents.of(entry, read_document(folder.open(entry)))
    if kind == "cache":
        return read_cache(folder, entry)
    other = companion(folder, by_stem(folder), entry, kind)
    graph_name, params_name = (entry, other) if kind == "graph" else (other, entry)
    attempt = Attempts()
    graph = attempt(lambda name: read_graph(name, genuine(folder.open(name))), graph_name)
    params = attempt(lambda name: read_params(name, genuine(folder.open(name)), type_codes), params_name)
    attempt.require(graph or params)
    contents = params or ParamsContents(name=entry, members=())
    members = tuple(filter(None, [graph_name, params_name]))
    return replace(contents, members=members, executor=graph, damage=(*attempt.damage, *contents.damage))
