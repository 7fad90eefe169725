"""ONNX, with external data and subgraphs, through the onnx package."""

from ...core.discovery import checks_in
from ...core.format import Format
from . import (
    calls,
    casting,
    coverage,
    cutting,
    input_size,
    members,
    metadata,
    reader,
    relocating,
    retargeting,
    rules,
    sorting,
)

FORMAT = Format(
    name="onnx",
    title="ONNX",
    probe=members.probe,
    files=members.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=(*checks_in(relocating), *checks_in(retargeting), *checks_in(rules), *checks_in(sorting), *checks_in(calls)),
    remedies=(
        retargeting.retarget_version_fix,
        relocating.relocate_fix,
        metadata.set_onnx_metadata,
        sorting.sort_nodes_fix,
        input_size.set_input_size_fix,
        cutting.cut_graph_fix,
        casting.cast_fix,
    ),
    advice=calls.ADVICE,
    loader="onnxruntime.InferenceSession",
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
)
