"""Which tensors have a row for each token, and which keys of the config count those rows."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from ...core.tensor import Tensor
from .sections import Key, Section, Size, side_of

Use = Literal["embedding", "head", "bias"]

_HEADS = (
    r"lm_head(\.decoder|\.out_proj)?|embed_out|^proj_out|output_projection|vocab_projector|generator_lm_head|lm_loss"
    r"|predictions(\.decoder)?|pred_layer\.proj|ctc_head"
)
_NAMES: dict[Use, re.Pattern[str]] = {
    "embedding": re.compile(
        r"((^|\.)(embed_tokens|word_embeddings?|wte|shared|embed_in|tok_embeddings|(text_)?token_embedding|tokens_embed)"
        r"|^((backbone|transformer|rwkv|model)\.)?(embeddings|w))\.weight$"
    ),
    "head": re.compile(rf"(^|\.)({_HEADS})\.weight$"),
    "bias": re.compile(rf"(^|\.)(({_HEADS})\.bias|final_logits_bias)$"),
}
_IN_A_LIST = re.compile(r"\.\d+\.")


class TokenTensor(NamedTuple):
    """`axis` has an entry for each token. `size` is what the config says of it, if it says anything."""

    tensor: Tensor
    use: Use
    axis: int
    size: Size | None

    @property
    def tokens(self) -> int:
        return (self.tensor.shape or ())[self.axis]


def token_tensors(config: Mapping[str, Any], tensors: Iterable[Tensor]) -> list[TokenTensor]:
    """The token embeddings, the output heads and their biases, in the order of `tensors`."""
    root, found = Section((), config), []
    for tensor in tensors:
        name, shape = tensor.name, tensor.shape
        if not shape or _IN_A_LIST.search(name):
            continue
        use = next((use for use, pattern in _NAMES.items() if pattern.search(name)), None)
        # A packed matrix, as bitsandbytes stores it, is one column.
        if use is None or (use != "bias" and (len(shape) < 2 or shape[1] == 1)):
            continue
        if section := root.owner(name):
            axis = len(shape) - 1 if use == "bias" else 0
            found.append(TokenTensor(tensor, use, axis, _vocabulary(section, name, use)))
    return found


def vocabulary_keys(config: Mapping[str, Any], size: Size) -> list[Key]:
    """The key of `size`, and the copies of it that must change with it."""
    keys = [size.key]
    if size.key[-2:] == ("text_config", "vocab_size"):
        outer = next(section for section in Section((), config).walk() if section.path == size.key[:-2])
        if (copy := outer.size("vocab_size")) and copy.value == size.value:
            keys.append(copy.key)
    if size.key == ("vocab_size",) and config.get("decoder_vocab_size") == size.value and _shares_embeddings(config):
        keys.append(("decoder_vocab_size",))
    return keys


def _vocabulary(section: Section, name: str, use: Use) -> Size | None:
    side = side_of(name) if use == "embedding" else "decoder"
    own = {"encoder": ["src_vocab_size"], "decoder": ["tgt_vocab_size"]}.get(side, [])
    if side == "decoder" and not _shares_embeddings(section.values):
        own.append("decoder_vocab_size")
    if use != "embedding":
        own += ["output_vocab_size", "unpadded_vocab_size"]
    return section.size(*own, "padded_vocab_size", "vocab_size")


def _shares_embeddings(values: Mapping[str, Any]) -> bool:
    return values.get("share_encoder_decoder_embeddings") is not False
