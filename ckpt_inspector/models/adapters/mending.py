"""What `match-config` does to an adapter."""

from collections import Counter
from typing import Any

from ...core.errors import FixRefusedError
from ...core.rules import Edit
from ...core.text import counted
from ..contents import FolderContents
from ..model import Model
from . import faults
from .adapter import Adapter, read_adapter
from .patterns import CostlyPatternError

ALPHA_NOTE = "The tensors do not tell lora_alpha, which sets the adapter's strength. Check that it is this run's."


def config_changes(adapter: Adapter) -> dict[str, Any]:
    """The keys to set so that the config follows the tensors."""
    changes: dict[str, Any] = {}
    settings, layers = adapter.settings, adapter.layers.values()
    if faults.wrong_ranks(adapter):
        ranks = {layer.module: pair.rank for layer, pair in adapter.pairs()}
        changes["r"] = usual = Counter(ranks.values()).most_common(1)[0][0]
        # A key also matches longer names that end in it, so it is anchored.
        changes["rank_pattern"] = {f"^{module}": rank for module, rank in ranks.items() if rank != usual}
    if faults.untargeted(adapter):
        changes["target_modules"] = list(dict.fromkeys(name.partition(".base_layer")[0] for name in adapter.layers))
        changes |= dict.fromkeys(("exclude_modules", "layers_to_transform", "layers_pattern"))
    if {layer.magnitude is not None for layer in layers} == {not settings.is_dora}:
        changes["use_dora"] = not settings.is_dora
    if {layer.bias is not None for layer in layers} == {not settings.has_bias}:
        changes["lora_bias"] = not settings.has_bias
    config = adapter.model.config
    return {key: value for key, value in changes.items() if (config.get(key) or None) != (value or None)}


def match_adapter(contents: FolderContents, model: Model) -> Edit[FolderContents]:
    adapter = read_adapter(model)
    try:
        changes = config_changes(adapter) if adapter.is_lora and not adapter.settings.has_other_layout else {}
    except (ValueError, CostlyPatternError) as error:
        raise FixRefusedError(f"in {model.config_name}, {error}. Correct that by hand first.") from None
    if not changes:
        return Edit(contents)
    said = [f"Set {key} in {model.config_name} to {_in_words(value)}." for key, value in changes.items()]
    edited = contents.with_keys(model.config_name, {(key,): value for key, value in changes.items()})
    return Edit(edited, [*said, ALPHA_NOTE], safety="review")


def _in_words(value: object) -> str:
    return f"a list of {counted(len(value), 'module')}" if isinstance(value, list | dict) else str(value).lower()
