"""Has the onnx package examine a model's outline, in the process of `examiner.py`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core.shapes import InputShapes
from ...wire.isolation import borrowed
from ...wire.protobuf import Message
from . import examiner
from .outline import outline


@dataclass(frozen=True)
class Examination:
    fault: str = ""  # the first that the checker or inference found
    unknown: Mapping[str, Sequence[str]] = field(default_factory=dict)  # operators that do not exist, and their nodes
    without_kernel: Sequence[str] = ()  # operators, with their types
    gaps: Sequence[str] = ()  # sentences on what the checker and inference did not see
    kernel_gaps: Sequence[str] = ()


def examine(model: Message, inputs: InputShapes) -> Examination:
    from google.protobuf.message import Error

    try:
        data = outline(model, inputs).SerializeToString()
    except (Error, ValueError):  # a text that is not UTF-8, a size beyond 64 bits, or more than a message holds
        return Examination(gaps=["The graph could not be handed to the onnx package's checker."])
    with borrowed(examiner.__file__) as process:
        process.send(b"%d\n%b" % (len(data), data))
        frame = process.receive()
    if frame is None:
        return Examination(gaps=["The onnx package's checker crashed on the graph, or did not finish."])
    return Examination(**json.loads(frame[1]))
