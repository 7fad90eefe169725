"""Whether the head is the embedding, as the config says and as the weights show."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.comparison import compare
from ...core.tensor import Tensor
from .heads import PREDICTS_TOKENS
from .layout import Fault, Layout
from .sections import Key

TIE = "tie_word_embeddings"


class Ends(NamedTuple):
    """The embedding that a head would be tied to, and that head, as far as they are stored."""

    embedding: Tensor | None
    head: Tensor | None


def ends(layout: Layout) -> Ends:
    embeddings = [each.tensor for each in layout.tokens if each.use == "embedding"]
    heads = [each.tensor for each in layout.tokens if each.use == "head"]
    embedding = max(embeddings, key=lambda tensor: ("shared" in tensor.name, "decoder" in tensor.name), default=None)
    return Ends(embedding, next(iter(heads), None))


def flags(layout: Layout) -> dict[Key, bool]:
    """What the whole model and its language model say of the tie. Releases differ in which of them counts."""
    sections = [layout.root, *(child for child in layout.root.children if child.path[-1] in ("text_config", "decoder"))]
    return {(*s.path, TIE): bool(s.values[TIE]) for s in sections if s.values.get(TIE) is not None}


def is_tied(layout: Layout) -> bool | None:
    """None if the config contradicts itself, or leaves it to the class."""
    said = set(flags(layout).values())
    if not said and not layout.root.children and _is_from_before_5(layout):
        return True  # those releases write the key whenever it is false
    return said.pop() if len(said) == 1 else None


def absent_head(layout: Layout) -> Iterator[Fault]:
    embedding, head = ends(layout)
    if embedding and not head and _is_alone(layout, embedding) and is_tied(layout) is False:
        keys = flags(layout)
        yield Fault(
            f"{'.'.join(next(iter(keys)))} is false, but the weights have no head (lm_head.weight), so loading gives a "
            f"random one. A head that was tied to {embedding.name} is not saved. If this one was not tied, it is lost.",
            ("lm_head.weight",),
            dict.fromkeys(keys, True),
        )


def absent_embedding(layout: Layout, release: int | None) -> Iterator[Fault]:
    embedding, head = ends(layout)
    if embedding or not head or not _is_alone(layout, head):
        return
    tied, subjects = is_tied(layout), (head.name, "embed_tokens.weight")
    if tied is False:
        yield Fault(
            f"{TIE} is false, and the weights have {head.name} but no token embedding, so loading gives a random one. "
            "Save or download the model again.",
            subjects,
        )
    elif tied and release != 5:
        yield Fault(
            f"{TIE} is true, and of the tied pair only {head.name} is stored. Transformers 5 ties the embedding to it, "
            "but 4 leaves both without values and does not say so. Rename it to the embedding, such as "
            "model.embed_tokens.weight.",
            subjects,
            severity="error" if release == 4 else "warning",
        )


def stored_twice(layout: Layout) -> tuple[Tensor, Tensor] | None:
    """The embedding and the head, if they are said to be tied and only their values can tell whether they are."""
    embedding, head = ends(layout)
    if embedding and head and is_tied(layout) and embedding.stored and head.stored:
        is_comparable = (embedding.shape, embedding.dtype) == (head.shape, head.dtype)
        if is_comparable and embedding.footprint != head.footprint:
            return embedding, head
    return None


def false_tie(layout: Layout, release: int | None) -> Iterator[Fault]:
    """Reads the two tensors, a block at a time."""
    if not (pair := stored_twice(layout)):
        return
    embedding, head = pair
    if any(difference.status == "changed" for difference in compare({"": embedding}, {"": head})):
        yield Fault(
            f"{TIE} is true, but {head.name} differs from {embedding.name}. Transformers 4 silently uses the "
            "embedding for both, which gives wrong outputs. 5 warns, and keeps them apart.",
            (head.name, embedding.name),
            dict.fromkeys(flags(layout) or [(TIE,)], False),
            "error" if release == 4 else "warning",
        )


def _is_from_before_5(layout: Layout) -> bool:
    """With no release named, it is either from before 4 or written by hand. Rotary models came after."""
    if "transformers_version" in layout.config:
        return str(layout.config["transformers_version"]).startswith("4.")
    return any(re.search(r"position|wpe|relative_attention", name) for name in layout.tensors)


def _is_alone(layout: Layout, stored: Tensor) -> bool:
    """Whether the other end is wanted, and can be no tensor of another name: one of that size, or a quantised one."""
    if not (layout.is_whole and PREDICTS_TOKENS.search(layout.architecture)) or layout.architecture.endswith("ForCTC"):
        return False
    known = {each.tensor.name for each in layout.tokens}
    return not any(
        (len(tensor.shape or ()) > 1 and (tensor.shape or ())[0] == (stored.shape or ())[0])
        or re.search(r"(lm_heads?|embed_tokens|wte)\.(?!dense|layer_norm|norm|bias|transform)", name)
        for name, tensor in layout.outer.items()
        if name not in known
    )
