"""Which release reads a model's files, and so how bad a fault in them is."""

from collections.abc import Collection

from ...core.findings import Severity
from ...core.target import Target
from ..model import Model


def loaders_of(model: Model, target: Target | None) -> list[str]:
    """Both releases of Transformers, unless the target names one. Diffusers and PEFT run with either."""
    if model.library != "transformers":
        return [model.library]
    if target and target.framework == "transformers" and target.version:
        return ["transformers-5" if target.version[0] >= 5 else "transformers-4"]
    return ["transformers-4", "transformers-5"]


def severity_for(model: Model, target: Target | None, failing: Collection[str]) -> Severity:
    """An error, if every loader that the target may mean is among those that fail."""
    return "error" if set(loaders_of(model, target)).issubset(failing) else "warning"
