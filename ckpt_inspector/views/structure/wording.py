"""What a block says of itself."""

import re

from ...core.tensor import Tensor
from ...core.text import counted, format_bytes
from ..dimensions import compact
from .blocks import Block
from .outline import Outline

TIMES = "\N{MULTIPLICATION SIGN}"
_LONGEST_LABEL = 160
_NUMBERED_END = re.compile(r"(?<![^./])[^./*]+[./_]\d+$")


def label(block: Block) -> str:
    if not block.key:
        return f"All of {block.label}" if block.label else "All"
    text = block.label or "(no name)"
    if text.isdecimal() and (numbered := _NUMBERED_END.search(block.path[-_LONGEST_LABEL:])):
        text = numbered[0]  # `layer4.0` says more than `0`
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL // 2]}…{text[-_LONGEST_LABEL // 2 :]}"


def repeats(block: Block) -> str:
    return f"{TIMES} {len(block.members):,}" if block.members else ""


def unevenness(block: Block) -> str:
    return "unequal" if block.members and not block.is_even else ""


def title(block: Block) -> str:
    return " ".join(filter(None, [label(block), repeats(block), unevenness(block)]))


def note(block: Block) -> str:
    """The shape of a tensor, or of a layer's main one; the size of equal members; or else a count."""
    structure, rows, branch = block.structure, block.rows, block.branch
    main = structure.tensors[rows[structure.nbytes[rows].argmax()]]
    if block.key and not block.members and len(block.starts) == 1 and block.label.isdecimal() and main.slot:
        doubt = " (inferred)" if main.slot.is_inferred else ""
        return f"of {main.slot.parameter_name}{doubt}" if main.slot.parameter_name else _shape(main)
    if block.members and block.is_even and block.nbytes:
        each = format_bytes(block.nbytes / len(block.starts) / len(block.members))
        return f"{_shape(main) if block.members[0].size == 1 else each} each"
    is_layer = branch.kind == "scope" and branch.size <= 6 and all(child.kind == "tensor" for child in branch.children)
    if not block.key or not (branch.kind == "tensor" or is_layer):
        return counted(len(rows), "tensor")
    by_copy = structure.shapes[rows].reshape(len(block.starts), -1)
    return _shape(main) if (by_copy == by_copy[0]).all() else "shapes differ"


def _shape(tensor: Tensor) -> str:
    """In brackets, since a bare length would read as part of a numbered name."""
    return f"[{compact(tensor.shape)}]" if tensor.shape else compact(tensor.shape)


def size(block: Block) -> str:
    return format_bytes(block.nbytes) if block.structure.is_stored[block.rows].any() else "not stored"


def share(outline: Outline, block: Block) -> str:
    if not block.nbytes:
        return ""
    part = outline.share(block)
    return "<1%" if part < 0.01 else ">99%" if 0.99 < part < 1 else f"{part:.0%}"


def table(outline: Outline) -> list[list[str]]:
    """The blocks in sight, for a terminal."""
    return [
        ["  " * depth + title(block), note(block), size(block), share(outline, block)]
        for block, depth in outline.walk()
    ]
