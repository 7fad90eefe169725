"""What adapter_config.json says of a LoRA, with PEFT's defaults."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from .patterns import Budget, Overrides, Pattern, Selection, scopes

# PEFT keeps whole copies of these modules for a task, whether or not the config lists them.
_CLASSIFIERS = ("classifier", "score", "pre_classifier")
HEADS = {"SEQ_CLS": _CLASSIFIERS, "TOKEN_CLS": _CLASSIFIERS, "QUESTION_ANS": ("qa_outputs",)}

_UNDERSTOOD = {
    *("peft_type", "task_type", "r", "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "use_dora"),
    *("target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "modules_to_save"),
    *("fan_in_fan_out", "bias", "lora_bias", "init_lora_weights", "ensure_weight_tying"),
}
# Records, and settings of training or of an option that is judged by its own key.
_WITHOUT_EFFECT = {
    *("base_model_name_or_path", "revision", "auto_mapping", "peft_version", "inference_mode", "lora_dropout"),
    *("megatron_core", "qalora_group_size", "runtime_config", "merge_weights"),
    *("loftq_config", "eva_config", "corda_config", "astra_config", "lora_ga_config"),
}
# With these, tensors have other shapes, or belong to other modules, than those of a plain LoRA.
_OTHER_LAYOUTS = {
    *("target_parameters", "layer_replication", "megatron_config", "use_qalora", "use_bdlora"),
    *("arrow_config", "kasa_config", "monteclora_config"),
}
_STARTS_THAT_KEEP_THE_BASE = ("gaussian", "eva", "orthogonal", "mica", "nora")


def _is_rank(value: object) -> bool:
    return type(value) is int and 0 < value < 1 << 62


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < 1e300


def _is_names(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(name, str) for name in value))


def _is_layers(value: object) -> bool:
    return isinstance(value, int) or (isinstance(value, list) and all(isinstance(layer, int) for layer in value))


def _each(test: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, Mapping) and all(map(test, value.values()))


_REQUIRED = {"r": (_is_rank, "a positive whole number"), "lora_alpha": (_is_number, "a number")}
_OPTIONAL: dict[str, tuple[Callable[[object], bool], str]] = {
    "rank_pattern": (_each(_is_rank), "an object of positive whole numbers"),
    "alpha_pattern": (_each(_is_number), "an object of numbers"),
    "layers_to_transform": (_is_layers, "a list of layer numbers"),
    "task_type": (lambda value: isinstance(value, str), "a task's name"),
    **dict.fromkeys(
        ("target_modules", "exclude_modules", "modules_to_save", "layers_pattern"), (_is_names, "a list of names")
    ),
}


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


class Settings:
    """Raises ValueError for a config that PEFT cannot use. Whatever matches a name may raise `CostlyPatternError`."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        for key, (is_valid, wanted) in (_REQUIRED | _OPTIONAL).items():
            if key in config and (key in _REQUIRED or config[key] is not None) and not is_valid(config[key]):
                raise ValueError(f"{key} is {config[key]!r:.80}, and must be {wanted}")
        self._config = config
        self.task: str = config.get("task_type") or ""
        self.is_dora, self.has_bias = bool(config.get("use_dora")), bool(config.get("lora_bias"))
        self.says_transposed = bool(config.get("fan_in_fan_out"))
        self.keeps_ties = bool(config.get("ensure_weight_tying"))
        self.start = config.get("init_lora_weights", True)
        self.listed_to_save: list[str] = _as_list(config.get("modules_to_save") or None)
        self.unknown = [key for key, value in config.items() if value and key not in _UNDERSTOOD | _WITHOUT_EFFECT]
        self.has_other_layout = not _OTHER_LAYOUTS.isdisjoint(self.unknown)

        budget, targets = Budget(), config.get("target_modules")
        is_by_class = not targets or (isinstance(targets, str) and targets.lower() == "all-linear")
        self._targets = None if is_by_class else Selection(targets or (), budget)
        self._excluded = Selection(config.get("exclude_modules") or (), budget)
        self._saved = Selection([*self.listed_to_save, *HEADS.get(self.task, ())], budget)
        self._saved_by_list = Selection(self.listed_to_save, budget)
        self._ranks = Overrides(config.get("rank_pattern") or (), budget)
        self._alphas = Overrides(config.get("alpha_pattern") or (), budget)
        self._layers = set(_as_list(config.get("layers_to_transform")))
        self._layer_patterns = [
            Pattern(text, budget, r"(?:^|.*?\.){}\.(?P<layer>\d{1,9})\..*")
            for text in _as_list(config.get("layers_pattern") or None)
        ] or [Pattern("", budget, r".*?\.[^.]*\.(?P<layer>\d{1,9})\..*")]

    @property
    def rewrites_base(self) -> bool:
        """Whether setting the adapter up changes the base's weights, as PiSSA does, or may do so for all we know."""
        return isinstance(self.start, str) and self.start.lower() not in _STARTS_THAT_KEEP_THE_BASE

    def rank(self, module: str) -> int:
        key = self._ranks.key_for(module)
        return int(self._config.get("r", 8) if key is None else self._config["rank_pattern"][key])

    def scale(self, module: str) -> float:
        key, rank = self._alphas.key_for(module), self.rank(module)
        alpha = self._config.get("lora_alpha", 8) if key is None else self._config["alpha_pattern"][key]
        return float(alpha / (math.sqrt(rank) if self._config.get("use_rslora") else rank))

    def saved_module(self, name: str) -> str | None:
        """The module around this tensor of which PEFT makes a copy of its own."""
        return next((scope for scope in scopes(name.rpartition(".")[0]) if scope in self._saved), None)

    def targets(self, module: str) -> bool | None:
        """Whether PEFT adapts this module. None where that goes by its class or by the architecture."""
        if module in self._excluded or any(scope in self._saved_by_list for scope in scopes(module)):
            return False
        if self._targets is None:
            return None
        if module not in self._targets:
            return False
        if not self._layers or self._targets.pattern or module in self._targets.names:
            return True
        found = next(filter(None, (pattern.match(module) for pattern in self._layer_patterns)), None)
        return found is not None and int(found["layer"]) in self._layers
