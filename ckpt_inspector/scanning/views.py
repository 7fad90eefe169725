"""A folder that is listed once, since every format asks for the listing again for each file."""

from collections.abc import Iterable

from ..core.folder import Folder
from ..core.source import Source


class Showing(Folder):
    """Lists only `names` as its own files. Anything else can still be opened by name."""

    def __init__(self, folder: Folder, names: Iterable[str]) -> None:
        self._folder = folder
        self._names = sorted(set(names))

    def expect(self, names: Iterable[str]) -> None:
        self._folder.expect(names)

    def names(self, under: str = "") -> list[str]:
        return self._folder.names(under) if under else self._names

    def subfolders(self, under: str = "") -> list[str]:
        return self._folder.subfolders(under)

    def has(self, name: str) -> bool:
        return self._folder.has(name)

    def open(self, name: str) -> Source:
        return self._folder.open(name)

    def path(self, name: str = "") -> str:
        return self._folder.path(name)

    def enter(self, subfolder: str) -> Folder:
        return self._folder.enter(subfolder)

    def outer(self) -> tuple[Folder, str] | None:
        return self._folder.outer()
