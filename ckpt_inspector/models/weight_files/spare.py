"""Tensors that Transformers loads a model without, since it ties or computes them."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from ...core.capabilities import ties_of
from ...core.tensor import Tensor
from ...wire.shard_index import shard_set_of
from ...wire.shard_rules import shard_damage
from ..model import Model
from ..transformers.sections import Section
from ..transformers.vocabulary import token_tensors

_COMPUTED = (".rotary_emb.inv_freq", ".embeddings.position_ids")


def tied_copies(model: Model) -> list[str]:
    """Those that share the token embedding's storage, and that `save_pretrained` leaves out.

    Only the model's class knows all that it ties again. Any other tie is written twice, which loads in every case.
    """
    if not _ties_head(model):
        return []
    weights, copies = model.weights, []
    for tie in ties_of(weights):
        alike = defaultdict[object, list[Tensor]](list)
        for tensor in map(weights.tensor, tie):
            alike[tensor.footprint, tensor.shape, tensor.dtype].append(tensor)
        for tensors in alike.values():
            found = token_tensors(model.config, tensors)
            embeddings = [each.tensor.name for each in found if each.use == "embedding"]
            copies += [each.tensor.name for each in found if each.use == "head" and embeddings]
            for shared in (name for name in embeddings if name.split(".")[-2] == "shared"):
                halves = (f"{half}.embed_tokens.weight" for half in ("encoder", "decoder"))
                copies += [
                    name for half in halves if (name := shared.removesuffix("shared.weight") + half) in embeddings
                ]
    return copies


def without_spare_entries(model: Model) -> Model:
    """An index that lists a spare tensor, which no shard holds, is stale. The weights are whole all the same."""
    shards = shard_set_of(model.weights)
    if not shards or not shards.unheld or model.library != "transformers" or shard_damage(model.weights):
        return model
    has_embedding = any(each.use == "embedding" for each in token_tensors(model.config, model.weights.tensors))
    heads = ("lm_head.weight",) if has_embedding and _ties_head(model) else ()
    if not all(name in heads or name.endswith(_COMPUTED) for name in shards.unheld):
        return model
    stale = replace(shards, unheld=(), damage=(), misplaced=(*shards.misplaced, *shards.unheld))
    whole: Any = model.weights.without(set(shards.unheld))
    return replace(model, weights=replace(whole, shard_set=stale, damage=()))


def _ties_head(model: Model) -> bool:
    """Transformers 4 omits the key where it is true. In a config that it did not write, that says nothing."""
    said = [section.values.get("tie_word_embeddings", ...) for section in Section((), model.config).walk()]
    if model.library != "transformers" or not all(each is True or each is ... for each in said):
        return False
    return said[0] is True or str(model.config.get("transformers_version")).startswith(("3.", "4."))
