"""The sizes in a header that the tensors tell as well."""

import re

from .contents import GgufContents

EMBEDDING = "token_embd.weight"
_BLOCK = re.compile(r"blk\.(\d{1,9})\.")


def embedding_shape(contents: GgufContents) -> tuple[int, ...]:
    """Tokens and width, or nothing. A decoder of audio codes has an embedding of another width than its layers."""
    tensor = contents.by_name.get(EMBEDDING)
    is_usual = tensor and len(tensor.shape or ()) == 2 and contents.architecture != "wavtokenizer-dec"
    return tensor.shape or () if tensor and is_usual else ()


def sizes_by_tensors(contents: GgufContents) -> dict[str, int]:
    """By key."""
    sizes = {}
    if blocks := [int(found[1]) for name in contents.by_name if (found := _BLOCK.match(name))]:
        sizes[f"{contents.architecture}.block_count"] = max(blocks) + 1
    if shape := embedding_shape(contents):
        sizes[f"{contents.architecture}.embedding_length"] = shape[1]
    return sizes
