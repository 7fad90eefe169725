"""The names under which users give a model's inputs."""

from collections.abc import Container, Mapping, Sequence

import numpy as np

from .graph import InputSpec


def given_as(spec: InputSpec, names: Container[str]) -> str | None:
    """The name under which data holds this input. A SavedModel's users know it without its signature's prefix."""
    forms = (spec.name, f"{spec.name}:0", spec.name.removeprefix("serving_default_"))
    return next((name for name in forms if name in names), None)


def under_own_names(data: Mapping[str, np.ndarray], specs: Sequence[InputSpec]) -> dict[str, np.ndarray]:
    own = {given_as(spec, data): spec.name for spec in specs}
    return {own.get(name, name): array for name, array in data.items()}
