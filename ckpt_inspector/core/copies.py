"""A mapping through which nothing can be changed."""

from collections.abc import Iterator, Mapping
from copy import deepcopy


class Copies(Mapping[str, object]):
    """Each value is copied when it is asked for, so changing a list in it does not change the checkpoint."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def __getitem__(self, key: str) -> object:
        return deepcopy(self._values[key])

    def __contains__(self, key: object) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)
