"""What a verdict on an ONNX model rests on."""

from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from ...core.coverage import Coverage
from ...core.target import Framework, Target, Version
from .contents import OnnxContents
from .releases import ON_RECORD, RUNTIME, release_of


def _gaps(contents: OnnxContents, target: Target) -> list[str]:
    if contents.is_partial:
        return ["Only a part of the model was read."]
    found = contents.examination
    return [*found.gaps, *found.kernel_gaps, *_release_gaps(target)]


def _release_gaps(target: Target) -> list[str]:
    if target.framework != RUNTIME.name:
        return [f"The limits of {target} were not checked, only those of ONNX Runtime today."] if target.version else []
    if (release := release_of(target)) is None:
        return [f"The limits of {target} are not on record; those of {ON_RECORD} are."]
    if release.version == _installed():
        return []
    return [
        f"The IR version and opsets were checked for {release}. It was not checked that it has a kernel for each "
        "node, since it is not the installed release. To try it, export with verify_with."
    ]


@cache
def _installed() -> Version:
    """Asked of the package's record, since importing it takes long."""
    for name in ("onnxruntime", "onnxruntime-gpu"):
        with suppress(PackageNotFoundError, ValueError):
            return tuple(map(int, version(name).split(".")[:2]))
    return ()


COVERAGE = (
    Coverage(
        Framework("onnx", "ONNX", aliases=("onnxruntime", "ort")),
        "`onnxruntime.InferenceSession` on the CPU: the IR version and opsets, each node against its operator's "
        "schema, strict inference of types and shapes, and a kernel for each node. Other domains are not checked.",
        gaps=_gaps,
    ),
    Coverage(
        RUNTIME,
        "The same, with that release's limits on the IR version and opsets. Only the installed release's kernels "
        "are known, so no other is said to load.",
        usual=lambda contents: (),
        gaps=_gaps,
    ),
)
