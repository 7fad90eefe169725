"""A layer that the program builds in another size than it is stored in. Most errors give both shapes, and no name."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Question, check
from ....core.shapes import format_shape
from ....core.text import listed
from ....rules.drop import drop_fix
from ..complaints import OTHER_SHAPE
from ..contents import TFContents

RESTORE_THE_STORED = """\
stored = dict(tf.train.list_variables(prefix))
fitting = [v for v in tf.compat.v1.global_variables() if stored.get(v.op.name) == v.shape.as_list()]
sess.run(tf.compat.v1.global_variables_initializer())
tf.compat.v1.train.Saver(fitting).restore(sess, prefix)"""
# A restore follows the object graph, which would go on asking for a key that was dropped.
_BY_OBJECT = """\
stored = build_model(...)  # in the stored size
stored.load_weights(prefix)
for old, new in zip(stored.weights, model.weights):
    if old.shape == new.shape:
        new.assign(old)"""


def _layer(key: str) -> str:
    variable = key.partition("/.ATTRIBUTES")[0]
    return variable.rpartition("/")[0] or variable


def _lies_in(key: str, layers: set[str]) -> bool:
    parts = key.split("/")
    return any("/".join(parts[:count]) in layers for count in range(1, len(parts) + 1))


@check(
    "other-shape",
    "A variable is restored only from a tensor of its own shape.",
    *(replace(each, is_decisive=True) for each in OTHER_SHAPE),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    """A model that is given, and a kernel that is only laid out otherwise, are for `unlike-model` to fit."""
    if not question.reported or question.like or contents.is_frozen:
        return
    for misfit in question.complaint.misfits[:1]:
        stored, wanted = misfit.stored_shape or (), misfit.shape or ()
        rows = [row for row in contents.rows if row.stored and row.shape == stored and misfit.name in ("", row.name)]
        found = [row.name for row in rows if row.role != "optimizer"]
        if not found or (len(found) == 1 and sorted(map(str, stored)) == sorted(map(str, wanted))):
            return
        # The restore stops at the first, but a layer's bias and its optimizer's slots change size with its kernel.
        sizes, layers = set(stored) - set(wanted), set(map(_layer, found))
        along = [row.name for row in contents.tensors if sizes & set(row.shape or ()) and _lies_in(row.name, layers)]
        names = list(dict.fromkeys([*found, *along]))
        message = (
            f"The program builds a variable of {format_shape(wanted)} where {contents.name} holds "
            f"{format_shape(stored)}, as for a head with another number of classes. "
        )
        if len(found) == 1:
            message += f"That is {found[0]}."
        else:
            message += f"The error names none, and {listed(found)} have that shape: the model (like=) tells which."
        message += " Build it in the stored size, or restore the rest and train that layer anew."
        store, note = contents.store, "Restore only the variables that are left, and initialise the others."
        has_objects = store is not None and store.object_graph is not None
        snippet = _BY_OBJECT if has_objects else RESTORE_THE_STORED if store and store.is_saver_format else ""
        # Arrays without names are assigned by position, so those after a dropped one would move up.
        can_drop = not has_objects and not contents.is_nameless
        fixes = (drop_fix.propose(f"Drop {listed(names, 3)}", note, names=names),) if can_drop else ()
        yield Finding("other-shape", "error", message, tuple(names), fixes, snippet)
