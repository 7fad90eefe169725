"""A head that shares the embedding's weights, when an adapter changes either of them.

PEFT loads a plain or `base_layer` tensor into the shared weights, so both change. A copy under `modules_to_save`, and
a LoRA, change only their own module: the two then differ, and the merged model must store both.
"""

from typing import NamedTuple

from ...core.capabilities import ties_of
from ...core.errors import FixRefusedError
from ...core.tensor import Tensor
from .fitting import Fit
from .settings import HEADS

_USUAL_HEAD = "lm_head.weight"
_CAUSAL = ("ForCausalLM", "LMHeadModel")


class Tie(NamedTuple):
    """`starts` are the weights before any LoRA is added, by name in the merged model, where the adapter has a say."""

    embedding: str
    head: str
    starts: dict[str, Tensor]
    is_broken: bool
    is_name_guessed: bool


def tie_of(fit: Fit) -> Tie | None:
    """None if there is no tie, or if the adapter touches neither end."""
    base, adapter, embedding = fit.base, fit.adapter, fit.embedding
    if embedding is None:
        return None
    stored_head = next((each.tensor for each in base.token_tensors if each.use == "head"), None)
    head = stored_head.name if stored_head else fit.unstored_head
    ends = {each.tensor.name for each in base.token_tensors if each.use != "bias"}

    def end(name: str) -> str | None:
        found = base.find(name)
        return name if name == fit.unstored_head else found.name if found and found.name in ends else None

    given = {at: name for name in adapter.whole if (at := end(name))}
    adapted = {at for module in adapter.layers if (at := end(f"{module}.weight"))}
    copies = {at: adapter.whole[name] for at, name in given.items() if adapter.settings.saved_module(name)}
    if (
        base.config.get("is_encoder_decoder")
        and (adapted or copies)
        and (_is_tied(fit, stored_head) or (adapted | set(copies)) != {head})
    ):
        raise FixRefusedError(
            f"{adapter.name} changes {min(adapted | set(copies))} alone, which the encoder, the decoder and the head "
            "may share. The config cannot part them without changing the model, so keep the adapter unmerged."
        )
    if not (given or adapted) or not _is_tied(fit, stored_head) or (head is None and not _has_head(fit)):
        return None

    loaded = [adapter.whole[name] for at, name in given.items() if at not in copies]
    if not all(_are_equal(loaded[0], other) for other in loaded[1:]):
        raise FixRefusedError(
            f"this model ties its head to its embedding, and {adapter.name} has different values for the two. "
            "If it was trained untied, set tie_word_embeddings to false in the base's config."
        )
    own = copies.get(embedding.name, loaded[0] if loaded else embedding)
    follows = adapter.settings.keeps_ties and embedding.name in copies
    heads = own if follows else copies.get(head or "", loaded[0] if loaded else stored_head or embedding)
    is_broken = bool(adapted) or (bool(copies) and not follows)
    if is_broken:
        _require_plain_head(fit, head)
    starts = {embedding.name: own} | ({head or _USUAL_HEAD: heads} if is_broken or stored_head else {})
    return Tie(embedding.name, head or _USUAL_HEAD, starts, is_broken, is_broken and head is None)


def _is_tied(fit: Fit, stored_head: Tensor | None) -> bool:
    said = fit.base.config.get("tie_word_embeddings")
    if said is not None or stored_head is None:
        return said is None or bool(said)
    # Transformers 4 leaves the key out when it is true. With no config, only shared storage tells.
    is_shared = any(stored_head.name in group for group in ties_of(fit.base.contents))
    is_possible = fit.embedding is not None and stored_head.shape == fit.embedding.shape
    return is_shared or (
        is_possible and bool(fit.base.config) and _has_head(fit) and _are_equal(stored_head, fit.embedding)
    )


def _has_head(fit: Fit) -> bool:
    """Whether the adapted model gives a score for each token."""
    task, architecture = fit.adapter.settings.task, fit.base.architecture
    if task in HEADS:
        return False
    is_generative = architecture.endswith((*_CAUSAL, "LM", "Generation", "PreTraining", "HeadsModel"))
    return task.endswith("_LM") or is_generative or any(each.use != "embedding" for each in fit.base.token_tensors)


def _require_plain_head(fit: Fit, head: str | None) -> None:
    """Untying frees more than the weight in a head with a bias, and an unstored head's name has to be known."""
    base = fit.base
    is_causal = base.architecture.endswith(_CAUSAL) or fit.adapter.settings.task == "CAUSAL_LM"
    is_usual = is_causal and (base.roots in ({"model"}, {"transformer"}) or base.dropped in ("model.", "transformer."))
    biases = {each.tensor.name.removesuffix("bias") + "weight" for each in base.token_tensors if each.use == "bias"}
    if biases - {head} or not (head or is_usual):
        raise FixRefusedError(
            f"{fit.adapter.name} makes the embedding and the head differ, which this model ties, and the files do not "
            "tell what an untied head must store. Save the base with tie_word_embeddings=False and a head of its own."
        )


def _are_equal(one: Tensor, other: Tensor | None) -> bool:
    if other is None or (one.shape, one.dtype) != (other.shape, other.dtype):
        return False
    chunks = zip(one.dense().chunks(), other.dense().chunks(), strict=True)
    return one.data is other.data or all(a.tobytes() == b.tobytes() for a, b in chunks)
