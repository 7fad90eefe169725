"""`cut-graph`."""

from dataclasses import replace

from ....core.errors import FixRefusedError
from ....core.rules import Edit
from ....rules import cut_graph
from ..contents import TFContents
from ..edits.freezing import table_initializers
from ..edits.removal import remove_variables
from ..graphs.graph_file import node_name
from ..graphs.tracing import ancestors
from .freeze import freeze_fix


@cut_graph.cut_graph_fix.with_edit(after=("strip-optimizer",))
def cut_graph_fix(contents: TFContents, *, outputs: list[str]) -> Edit[TFContents]:
    file, graph = contents.graph_file, contents.graph
    if file is None or graph is None or len(file.metas) > 1 or file.meta.HasField("object_graph_def"):
        raise FixRefusedError("only a TensorFlow 1 graph can be cut, and of a SavedModel only one with a single graph.")
    cut_graph.require_outputs(outputs)
    names = list(map(node_name, outputs))
    for name in set(names) - file.nodes.keys():
        raise cut_graph.no_such_node(name, file.nodes)
    if contents.is_frozen and not contents.variables:
        result = freeze_fix.edit(contents, outputs=names).contents
    else:
        kept = ancestors(file.nodes, names)
        # The Saver goes on saving tables and iterators, so they stay.
        kept |= ancestors(file.nodes, contents.restored_otherwise)
        kept |= ancestors(file.nodes, table_initializers(file.nodes, kept))
        unneeded = {name: v.nodes for name, v in contents.variables.items() if kept.isdisjoint(v.nodes)}
        if len(unneeded) == len(contents.variables):
            raise FixRefusedError("these outputs need no variable, so no checkpoint would be left. Freeze instead.")
        # The Saver and the initializers are plumbing, and stay for the variables that do.
        beyond = [node.name for node in graph.nodes if node.kind == "operator" and not node.plumbing]
        roots = {*(node for nodes in unneeded.values() for node in nodes), *beyond} - kept
        if not roots:
            return Edit(contents)
        result = replace(contents.without(unneeded), graph_file=file.edited(lambda meta: remove_variables(meta, roots)))
    removed = len(file.nodes) - len(result.graph_file.nodes if result.graph_file else ())
    return cut_graph.cut(contents, result, names, removed) if removed else Edit(contents)
