"""Nodes that are pinned to a device, and `clear-devices`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Edit, Question, Symptom, check
from ....core.text import counted, listed
from ....rules import by_format
from ....wire.protobuf import Message
from ..contents import TFContents
from ..graphs.graph_file import all_nodes

# Every machine has this device, and a Saver pins its own nodes to it.
_EVERYWHERE = re.compile(r"(/job:localhost)?(/replica:0)?(/task:0)?(/(device:)?cpu(:[0*])?)?", re.IGNORECASE)


def _pinned(contents: TFContents) -> list[Message]:
    return contents.graph_file.pinned if contents.graph_file else []


def rare_devices(contents: TFContents) -> set[str]:
    """Those that nodes are pinned to, and that not every machine has."""
    return {device for device in {str(node.device) for node in _pinned(contents)} if not _EVERYWHERE.fullmatch(device)}


def _clear(meta: Message) -> None:
    for node in all_nodes(meta):
        node.ClearField("device")
    for saved in meta.object_graph_def.nodes:
        if saved.variable.device:
            saved.variable.ClearField("device")


@by_format.clear_devices_fix.with_edit(explanation="Lets TensorFlow place every node, in functions too.")
def clear_devices_fix(contents: TFContents) -> Edit[TFContents]:
    if not (pinned := _pinned(contents)) or contents.graph_file is None:
        return Edit(contents)
    change = f"Unpinned {counted(len(pinned), 'node')} from {listed(sorted({str(node.device) for node in pinned}))}."
    graph = contents.graph_file
    return Edit(replace(contents, graph_file=graph.edited(_clear)), [change], safety=graph.safety_of_edit())


@check(
    "pinned-devices",
    "A graph remembers the devices that it was built for, and fails where they do not exist.",
    Symptom(
        r"Cannot assign a device (for operation|to node)",
        "InvalidArgumentError: Cannot assign a device for operation net/fc1/kernel",
    ),
    after=("missing-variables",),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    if (devices := rare_devices(contents)) and contents.graph_file:
        nodes = [node for node in _pinned(contents) if str(node.device) in devices]
        message = (
            f"{contents.graph_file.name} pins {counted(len(nodes), 'node')} to "
            f"{listed(sorted(devices))}. On a machine without that device a session "
            "fails, unless it allows soft placement, which TensorFlow 1 does not by default."
        )
        fix = clear_devices_fix.propose("", "", contents.graph_file.safety_of_edit())
        yield Finding("pinned-devices", "warning", message, tuple(node.name for node in nodes), (fix,))
