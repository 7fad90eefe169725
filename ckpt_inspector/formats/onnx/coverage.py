"""What a verdict on an ONNX model rests on."""

from ...core.coverage import Coverage
from ...core.target import Framework, Target
from .contents import OnnxContents


def _gaps(contents: OnnxContents, target: Target) -> list[str]:
    if contents.is_partial:
        return ["Only a part of the model was read."]
    found = contents.examination
    release = [f"The limits of {target} were not checked, only those of ONNX Runtime today."] if target.version else []
    return [*found.gaps, *found.kernel_gaps, *release]


COVERAGE = (
    Coverage(
        Framework("onnx", "ONNX", aliases=("onnxruntime", "ort")),
        "`onnxruntime.InferenceSession` on the CPU: the IR version and opsets, each node against its operator's "
        "schema, strict inference of types and shapes, and a kernel for each node. Other domains are not checked.",
        gaps=_gaps,
    ),
)
