"""What a restore asks for besides the variables' values, and a SavedModel's loader besides its graph."""

from collections.abc import Iterator

from ....core.findings import Finding, Severity
from ....core.rules import Question, check
from ....core.text import counted, listed
from ..bundles.bundle_store import OBJECT_GRAPH
from ..complaints import KEY_NOT_FOUND
from ..contents import TFContents
from ..graphs.graph_file import all_nodes
from ..objects import Objects
from ..targets import is_tensorflow


@check(
    "missing-keys", "A restore reads every key that was saved: the state of tables and iterators, too.", *KEY_NOT_FOUND
)
def _detect_keys(contents: TFContents, question: Question) -> Iterator[Finding]:
    """`missing-variables` has those of the graph's variables."""
    store = contents.store
    if store is None or not store.is_saver_format or contents.damage:
        return
    objects = None if contents.graph_file or store.object_graph is None else Objects(store.object_graph)
    wanted = objects.variable_keys() if objects else contents.requested
    held = {*contents.by_name, *([] if store.object_graph is None else [OBJECT_GRAPH])} if wanted else set()
    if absent := [key for key in wanted if key not in held]:
        # The program chooses the objects to restore, and one that only predicts has no optimizer.
        is_optional = objects is not None and set(objects.keys(objects.kept)).isdisjoint(absent)
        asker = "its optimizer" if is_optional else "its objects" if objects else "its graph's Saver"
        message = (
            f"{contents.name} lacks {counted(len(absent), 'key')}: {listed(absent)}. A restore with {asker} fails with "
            "'not found in checkpoint'."
        )
        yield Finding(
            "missing-keys", "warning" if is_optional else "error", message, tuple(absent), unchecked=is_optional
        )


@check("absent-asset", "A SavedModel's vocabularies and other assets are files in its folder.")
def _detect_assets(contents: TFContents, question: Question) -> Iterator[Finding]:
    graph = contents.graph_file
    names = graph.asset_names() if graph else []
    if graph and (absent := [name for name in names if name not in contents.extras]):
        fills_tables = any(node.op.startswith("InitializeTableFromTextFile") for node in all_nodes(graph.meta))
        is_certain = fills_tables and len(absent) == len(names)
        outcome = "Loading fails as it fills its tables." if is_certain else "Whatever reads them will fail."
        message = f"The SavedModel lacks the assets {listed(absent)}, which its graph names. {outcome}"
        severity: Severity = "error" if is_certain and is_tensorflow(question.target) else "warning"
        yield Finding("absent-asset", severity, message, tuple(absent), unchecked=not is_certain)
