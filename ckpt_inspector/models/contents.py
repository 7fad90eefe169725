"""A model's folder as one checkpoint."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..core.contents import Contents, Output
from ..core.format import Format
from ..core.source import Source
from ..core.tensor import Tensor
from .model import Model


@dataclass(frozen=True, kw_only=True, eq=False)
class FolderContents(Contents[Tensor]):
    """`tensors` are those of all `models`. `companions` are all other files, the configs included, by relative name."""

    models: tuple[Model, ...]
    companions: Mapping[str, Source]

    def document(self, name: str) -> Any:
        """A companion's JSON, parsed once. None if it is absent or unreadable."""
        raise NotImplementedError

    def with_keys(
        self, name: str, values: Mapping[tuple[str, ...], Any], gone: Collection[tuple[str, ...]] = ()
    ) -> Self:
        """With keys of a JSON companion set or removed, each by its path. All other text of the file stays as it is."""
        raise NotImplementedError

    def with_weights(self, model: Model, weights: Contents, format: Format | None = None) -> Self:
        """With other weights for the model that has this one's prefix, in another `format` if one is given."""
        raise NotImplementedError

    def without_companions(self, names: Collection[str]) -> Self:
        raise NotImplementedError

    def outputs(self) -> list[Output]:
        raise NotImplementedError
