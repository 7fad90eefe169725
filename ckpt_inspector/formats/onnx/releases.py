"""The most that each release of ONNX Runtime loads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.target import Framework, Target, Version, format_version
from ...wire.protobuf import Message
from .examining import domain_of
from .tensors import graphs, onnx_package

ML = "ai.onnx.ml"
KERNELS_FILE = Path(__file__).with_name("absent_kernels.json")  # written by scripts/onnxruntime_kernels.py

# From each minor release on: the IR version, the standard's opset, and that of ai.onnx.ml.
_LIMITS = {
    10: (8, 15, 2),
    11: (8, 16, 3),
    12: (8, 17, 3),
    14: (8, 18, 3),
    15: (9, 19, 3),
    17: (9, 20, 4),
    18: (10, 21, 5),
    21: (10, 22, 5),
    23: (11, 23, 5),
    24: (13, 25, 5),
    25: (13, 26, 5),
    32: (14, 28, 5),
}
_NEVER_RAISED = {"ai.onnx.training": 1, "ai.onnx.preview.training": 1, "com.microsoft": 1}


@dataclass(frozen=True)
class Release:
    version: Version
    ir_version: int
    opsets: Mapping[str, int]

    def __str__(self) -> str:
        return f"ONNX Runtime {format_version(self.version)}"

    @cached_property
    def absent_kernels(self) -> frozenset[str]:
        """Revisions of operators, as "Reshape-19", that are within its opset and that it cannot run all the same."""
        table = json.loads(KERNELS_FILE.read_text(encoding="utf-8"))
        return frozenset(table.get(format_version(self.version), "").split())

    def without_kernel(self, model: Message) -> dict[str, int]:
        """The operators of the model that it has no kernel for, each with its revision."""
        opset = next((each.version for each in model.opset_import if not domain_of(each)), 0)
        if not 0 < opset <= self.opsets[""]:
            return {}
        nodes = (node for scope in (model.graph, *model.functions) for graph in graphs(scope) for node in graph.node)
        defs, absent = onnx_package("the model").defs, self.absent_kernels
        used = sorted({node.op_type for node in nodes if not domain_of(node)})
        revisions = {op: defs.get_schema(op, opset, "").since_version for op in used if defs.has(op, opset, "")}
        return {op: revision for op, revision in revisions.items() if f"{op}-{revision}" in absent}

    def refuses(self, model: Message) -> bool:
        return bool(self.excess(model) or self.without_kernel(model))

    def is_beyond(self, opset: Message) -> bool:
        return bool(opset.version > self.opsets.get(domain_of(opset), opset.version))

    def excess(self, model: Message) -> list[str]:
        """Each limit counts by itself, even that of a domain which no node uses."""
        found = [f"IR version {model.ir_version}"] if model.ir_version > self.ir_version else []
        return found + [
            opset_label(domain_of(each), each.version) for each in model.opset_import if self.is_beyond(each)
        ]


def opset_label(domain: str, version: int) -> str:
    return f"opset {version} of {domain}" if domain else f"opset {version}"


def _release(minor: int) -> Release:
    ir_version, standard, ml = _LIMITS[max(first for first in _LIMITS if first <= minor)]
    return Release((1, minor), ir_version, {"": standard, ML: ml, **_NEVER_RAISED})


RELEASES: dict[Version, Release] = {(1, minor): _release(minor) for minor in range(min(_LIMITS), max(_LIMITS) + 1)}
OLDEST, NEWEST = RELEASES[min(RELEASES)], RELEASES[max(RELEASES)]
ON_RECORD = f"{format_version(OLDEST.version)} to {format_version(NEWEST.version)}"

RUNTIME = Framework("onnxruntime", "ONNX Runtime", tuple(map(format_version, RELEASES)), aliases=("ort",))


def release_of(target: Target | None) -> Release | None:
    """None for the target `onnx`, and for a release that is not on record."""
    return RELEASES.get(target.version[:2]) if target and target.framework == RUNTIME.name else None
