"""What `dequantize` means wherever it is offered. How the numbers are coded is the format's, or the folder's."""

from typing import Annotated

from ..core.contents import Contents
from ..core.options import Help, Match, Names
from ..core.rules import Edit, remedy

TYPES = ("bfloat16", "float16", "float32")
_TYPE_HELP = "The type of the plain weights. Left out, float32 in GGUF, and in a folder the config's or bfloat16."


@remedy(
    "dequantize",
    "Dequantize",
    "Stores quantised tensors as the plain numbers that they stand for.",
    "review",
    is_abstract=True,
    topic="Tensors",
)
def dequantize_fix(
    contents: Contents,
    *,
    names: Names = None,
    match: Match = None,
    dtype: Annotated[str | None, Help(_TYPE_HELP, TYPES, label="Type")] = None,
) -> Edit:
    raise NotImplementedError
