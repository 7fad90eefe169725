"""How a folder's own library is asked to load it."""

from collections.abc import Collection, Sequence
from typing import Any

from ..core.capabilities import trial_of
from ..core.trial import Trial
from .model import Model


def model_trial(model: Model) -> Trial | None:
    """A model that names code of its own is never given to its library. Only its weights are loaded then."""
    if "auto_map" in model.config:
        return None if model.prefix else trial_of(model.weights, {})
    names = model.config.get("architectures") or model.config.get("_class_name")
    return Trial.beside(
        __file__,
        kind=model.library,
        subfolder=model.prefix,
        architecture=str(names[0] if isinstance(names, list) else names),
        variant=model.variant,
        use_safetensors=model.format.name == "safetensors",
    )


def pipeline_trial(models: Sequence[Model], index: Any, companions: Collection[str]) -> Trial | None:
    """None for a pipeline that comes with code."""
    if not isinstance(index, dict) or not isinstance(index.get("_class_name"), str):
        return None
    if any(name.endswith(".py") for name in companions) or any("auto_map" in model.config for model in models):
        return None
    libraries = [value[0] for value in index.values() if isinstance(value, list) and value and value[0]]
    variant = next((model.variant for model in models if model.variant), "")
    return Trial.beside(__file__, kind="pipeline", libraries=list(map(str, libraries)), variant=variant)
