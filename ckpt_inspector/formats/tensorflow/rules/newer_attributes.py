"""Attributes that a newer TensorFlow wrote and an older one does not know, and `strip-attributes`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Annotated

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..graphs.graph_file import GraphFile, all_nodes
from ..graphs.releases import is_at_default, release_for, releases
from ..targets import is_tensorflow

# The error quotes the operator as that release has it, so it tells of all the attributes that are unknown there.
_QUOTED = re.compile(r"mentions attr '(\w+)' not in Op<name=(\w+)(; signature=.{0,4000}?>;? ?(?=NodeDef|$))?")


def _holders(file: GraphFile, attributes: Collection[str]) -> dict[str, list[Message]]:
    """The nodes that have each of these attributes, which are written `Op.name`."""
    ops, found = {each.partition(".")[0] for each in attributes}, defaultdict[str, list[Message]](list)
    for node in (node for meta in file.metas for node in all_nodes(meta) if node.op in ops):
        for each in (f"{node.op}.{name}" for name in node.attr):
            if each in attributes:
                found[each].append(node)
    return dict(sorted(found.items()))


def _in_use(holders: dict[str, list[Message]]) -> dict[str, str]:
    """Each attribute that is not known to be at its default, with a node that sets it."""
    return {
        each: node.name
        for each, nodes in holders.items()
        for node in nodes
        if not is_at_default(node, each.partition(".")[2])
    }


def _unknown_to_oldest(contents: TFContents) -> list[str]:
    return [fault.attribute for fault in contents.importing.faults(releases()[0]) if fault.attribute]


@remedy(
    "strip-attributes",
    "Remove newer attributes",
    "Removes attributes that an older TensorFlow does not know. It takes only those at their default, which every "
    "release that knows them puts back.",
    "safe",
    topic="Release and file",
    suits=lambda contents: contents.graph_file is not None,
)
def strip_attributes_fix(
    contents: TFContents,
    *,
    attributes: Annotated[
        list[str] | None,
        Help("Such as MaxPool.explicit_paddings; left out, those that TensorFlow 1.15 refuses.", label="Attributes"),
    ] = None,
) -> Edit[TFContents]:
    if (file := contents.graph_file) is None:
        raise FixRefusedError("there is no graph.")
    holders = _holders(file, set(_unknown_to_oldest(contents) if attributes is None else attributes))
    if used := _in_use(holders):
        settings = listed(f"{node} sets {each}" for each, node in used.items())
        raise FixRefusedError(f"{settings}. That is not its known default, so the results could change without it.")
    if not holders:
        return Edit(contents)
    names = defaultdict[str, list[str]](list)
    for op, _, name in (each.partition(".") for each in holders):
        names[op].append(name)

    def strip(meta: Message) -> None:
        for node in all_nodes(meta):
            for name in names.get(node.op, ()):
                node.attr.pop(name, None)

    changes = [
        f"Removed {each}, at its default, from {counted(len(nodes), 'node')}." for each, nodes in holders.items()
    ]
    return Edit(contents.with_graph(file.edited(strip)), changes, safety=file.safety_of_edit())


def _unknown_to_reporter(file: GraphFile, error: str) -> set[str]:
    """The error may come from a release that is older than any that was recorded."""
    if not (quoted := _QUOTED.search(error)):
        return set()
    name, op, signature = quoted.groups()
    held = {(node.op, key) for node in all_nodes(file.meta) for key in node.attr if not key.startswith("_")}
    if (op, name) not in held:
        return set()
    known = re.findall(r"attr=(\w+):", signature or "")
    return {f"{op}.{key}" for each, key in held if each == op and (key == name or (known and key not in known))}


@check(
    "newer-attribute",
    "A newer TensorFlow writes attributes that an older one refuses, even where they are at their default.",
    Symptom(
        r"NodeDef mentions attr '(?P<subject>\w+)' not in Op",
        "ValueError: NodeDef mentions attr 'explicit_paddings' not in Op<name=MaxPool>",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    file, target = contents.graph_file, question.target
    if file is None or contents.damage:
        return
    if question.reported and (unknown := _unknown_to_reporter(file, question.error)):
        reader = "The TensorFlow that raised the error"
        unknown |= {*_unknown_to_oldest(contents)}
    elif target and is_tensorflow(target) and release_for(target)[1]:
        release, _ = release_for(target)
        reader = f"TensorFlow {release.name}"
        unknown = {fault.attribute for fault in contents.importing.faults(release) if fault.attribute}
    else:
        return
    holders = _holders(file, unknown) if unknown else {}
    used = _in_use(holders)
    lead = f"{reader} refuses {file.name}, which a newer release wrote: it does not know"
    if idle := [each for each in holders if each not in used]:
        fix = strip_attributes_fix.propose("", "", file.safety_of_edit(), attributes=idle)
        message = f"{lead} {listed(idle, 12)}. At the default, as here, an attribute can be left out."
        yield Finding("newer-attribute", "error", message, tuple(idle), (fix,))
    if used:
        message = (
            f"{lead} {listed(f'{each} (in {node})' for each, node in used.items())}. That is not at a known default, "
            "and the results could change without it. Load the graph in a newer release."
        )
        yield Finding("newer-attribute", "error", message, tuple(used))
