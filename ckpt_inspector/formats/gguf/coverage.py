"""What a verdict on a GGUF model rests on."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Framework, Target
from ...core.tensor import Encoded, Quantised
from ...core.text import listed
from .reader import GgufContents


def _gaps(contents: GgufContents, target: Target) -> Iterator[str]:
    yield (
        "The keys, tensor names and shapes that llama.cpp demands of this architecture were not checked, only that "
        "all parts are there and whole."
    )
    coded = (t for t in contents.tensors if isinstance(t.data, Encoded) and not isinstance(t.data, Quantised))
    if dtypes := sorted({str(tensor.dtype) for tensor in coded}):
        yield f"Blocks of {listed(dtypes)} are not decoded, so their values cannot be checked."


COVERAGE = (
    Coverage(
        Framework("gguf", "llama.cpp", aliases=("llamacpp",)),
        "Loading in llama.cpp. Only the header's structure and the presence and length of each part are checked.",
        gaps=_gaps,
    ),
)
