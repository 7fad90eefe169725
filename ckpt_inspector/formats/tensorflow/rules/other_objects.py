"""Objects of the program that do not meet those of the checkpoint."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..objects import Objects
from .strip_optimizer import offers_to_strip

_UNUSED = r"(?:Unresolved object in checkpoint|could not be found in the restored object):? \(root\)\.([\w.-]+)"
_BY_NAME = """\
reader = tf.train.load_checkpoint(prefix)
for variable, key in pairs:  # each of the model's variables, with its name in the table
    variable.assign(reader.get_tensor(key))"""


@check(
    "other-objects",
    "tf.train.Checkpoint matches objects by the attributes that lead to them from the root, and a Saver by the "
    "variables' names.",
    Symptom(_UNUSED, "AssertionError: Unresolved object in checkpoint (root).net.b: attributes"),
    Symptom(
        r"Python objects (?:that )?were not bound to checkpointed values|Nothing except the root object matched",
        "AssertionError: Found 1 Python objects that were not bound to checkpointed values",
    ),
    Symptom(
        r"Some objects had attributes which were not restored",
        "AssertionError: Some objects had attributes which were not restored",
    ),
    Symptom(
        r"Saver was attempting to load an object-based checkpoint|Existing variables not in the checkpoint",
        "NotFoundError: Existing variables not in the checkpoint: w",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    store = contents.store
    if not question.reported or store is None or not store.is_saver_format or contents.damage:
        return
    if store.object_graph is None:
        message = (
            f"A Saver wrote {contents.name}, so it has no objects, and variables are matched by their names alone: "
            f"{listed(tensor.name for tensor in contents.tensors)}. Give the program's those names, or assign them."
        )
        yield Finding("other-objects", "warning", message, (contents.name,), snippet=_BY_NAME)
        return
    graph = store.object_graph
    optimizers = Objects(graph).optimizers
    edges = {str(child.local_name): child.node_id for child in graph.nodes[0].children} if graph.nodes else {}
    roots = [name for name, node in edges.items() if node not in optimizers and name != "save_counter"]
    if unused := list(dict.fromkeys(re.findall(_UNUSED, question.error))):
        if not (unused := [path for path in unused if not _leads_through(graph, path, optimizers)]):
            return  # which strip-optimizer cures
        message = (
            f"{contents.name} holds {listed(unused)}, which nothing in the program took. A layer makes its variables "
            "only when it is built, so call the model once first; or else the attribute has another name there. If it "
            "is not needed, say so with expect_partial()."
        )
    else:
        message = (
            f"{contents.name} is sound, and is restored by objects, not by names. Its root has {listed(roots)}: the "
            "program's root needs the same attributes, and the same below them."
        )
    is_model = any(name.startswith("layer") for name in roots)
    arguments = "model" if is_model else f"**{{{', '.join(f'{name!r}: ...' for name in roots[:8])}}}"
    snippet = f"tf.train.Checkpoint({arguments}).restore(prefix).expect_partial().assert_existing_objects_matched()"
    yield Finding("other-objects", "error" if unused else "warning", message, (contents.name,), snippet=snippet)


def _leads_through(graph: Message, path: str, nodes: set[int]) -> bool:
    number = 0
    for name in path.split("."):
        children = graph.nodes[number].children if 0 <= number < len(graph.nodes) else ()
        number = next((child.node_id for child in children if child.local_name == name), -1)
        if number in nodes:
            return True
    return False


@check(
    "legacy-optimizer",
    "Keras 2.11 brought new optimizers, which do not restore the state of the old ones.",
    Symptom(
        r"restore a checkpoint from a legacy Keras optimizer",
        "ValueError: You are trying to restore a checkpoint from a legacy Keras optimizer into a v2.11+ Optimizer",
    ),
)
def _detect_legacy(contents: TFContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.optimizer_names:
        message = (
            f"{contents.name} holds the state of an optimizer from before Keras 2.11. To go on training, use the class "
            "of that name in tf.keras.optimizers.legacy. The weights load without that state."
        )
        fixes, snippet = tuple(offers_to_strip(contents)), "optimizer = tf.keras.optimizers.legacy.Adam()"
        yield Finding("legacy-optimizer", "error", message, (contents.name,), fixes, snippet)
