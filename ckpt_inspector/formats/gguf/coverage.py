"""What a verdict on a GGUF model rests on."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Framework, Target
from ...core.tensor import Encoded, Quantised
from ...core.text import listed
from .contents import GgufContents
from .demands import is_model, is_recorded, recorded_build


def _gaps(contents: GgufContents, target: Target) -> Iterator[str]:
    if is_model(contents) and is_recorded(contents.architecture):
        yield (
            f"The keys were checked against build {recorded_build()} of llama.cpp. The tensors and shapes that it "
            "demands of this architecture were not, beyond the embedding and the number of layers."
        )
    else:
        yield "The keys, tensors and shapes that llama.cpp demands of this file were not checked, only its layout."
    coded = (t for t in contents.tensors if isinstance(t.data, Encoded) and not isinstance(t.data, Quantised))
    if dtypes := sorted({str(tensor.dtype) for tensor in coded}):
        yield f"Blocks of {listed(dtypes)} are not decoded, so their values cannot be checked."


COVERAGE = (
    Coverage(
        Framework("gguf", "llama.cpp", aliases=("llamacpp",)),
        "Loading in llama.cpp. The layout, the keys and their types, and the vocabulary's size are checked. Each "
        "architecture's tensors are not, so no file is said to load.",
        gaps=_gaps,
    ),
)
