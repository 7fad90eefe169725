"""Folders that show another folder a little differently."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from .folder import Folder
from .source import Source


class View(Folder):
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.is_remote = folder.is_remote

    @property
    def real(self) -> Folder:
        return self._folder.real

    @property
    def is_listed(self) -> bool:
        return self._folder.is_listed

    def look_for(self, names: Iterable[str], caveat: str = "") -> None:
        self._folder.look_for(names, caveat)

    def expect(self, names: Iterable[str], starts: bool = True) -> None:
        self._folder.expect(names, starts)

    def names(self, under: str = "") -> list[str]:
        return self._folder.names(under)

    def subfolders(self, under: str = "") -> list[str]:
        return self._folder.subfolders(under)

    def has(self, name: str) -> bool:
        return self._folder.has(name)

    def open(self, name: str) -> Source:
        return self._folder.open(name)

    def path(self, name: str = "") -> str:
        return self._folder.path(name)

    def wrapper(self, name: str) -> str:
        return self._folder.wrapper(name)

    def enter(self, subfolder: str) -> Folder:
        return self._folder.enter(subfolder)

    def outer(self) -> tuple[Folder, str] | None:
        return self._folder.outer()


class Showing(View):
    """Lists only `names`, since each format asks for the listing anew. Anything else can still be opened by name."""

    def __init__(self, folder: Folder, names: Iterable[str]) -> None:
        super().__init__(folder)
        self._names = sorted(set(names))

    def names(self, under: str = "") -> list[str]:
        return self._folder.names(under) if under else self._names

    @property
    def whole(self) -> Folder:
        return self._folder


class Overlaid(View):
    """As a folder will be, once the files `names` of `new` are in it."""

    def __init__(self, folder: Folder, new: Folder, names: Iterable[str]) -> None:
        super().__init__(folder)
        self._new = new
        self._names = set(names)

    def names(self, under: str = "") -> list[str]:
        added = (last for above, _, last in (name.rpartition("/") for name in self._names) if above == under)
        return sorted({*self._folder.names(under), *added})

    def has(self, name: str) -> bool:
        return name in self._names or self._folder.has(name)

    def open(self, name: str) -> Source:
        return (self._new if name in self._names else self._folder).open(name)


class StandIn(NamedTuple):
    """What is read in place of the file `stored_as`: its unpacked content, or an `open` that says why there is none."""

    stored_as: str
    open: Callable[[], Source]
    wrapper: str = ""


class Amended(View):
    def __init__(self, folder: Folder, stand_ins: Mapping[str, StandIn]) -> None:
        super().__init__(folder)
        self._stand_ins = {name: each._replace(open=cache(each.open)) for name, each in stand_ins.items()}

    def names(self, under: str = "") -> list[str]:
        plain = {each.stored_as: name for name, each in self._stand_ins.items()}
        return sorted({plain.get(name, name) for name in self._folder.names(under)})

    def has(self, name: str) -> bool:
        return name in self._stand_ins or self._folder.has(name)

    def open(self, name: str) -> Source:
        return self._stand_ins[name].open() if name in self._stand_ins else self._folder.open(name)

    def path(self, name: str = "") -> str:
        return self._folder.path(self._stand_ins[name].stored_as if name in self._stand_ins else name)

    def wrapper(self, name: str) -> str:
        return self._stand_ins[name].wrapper if name in self._stand_ins else self._folder.wrapper(name)

    def outer(self) -> tuple[Folder, str] | None:
        """With the same stand-ins, since the members of a SavedModel are named from one level up."""
        if (found := self._folder.outer()) is None:
            return None
        outer, own = found
        stand_ins = {
            f"{own}/{name}": each._replace(stored_as=f"{own}/{each.stored_as}")
            for name, each in self._stand_ins.items()
        }
        return Amended(outer, stand_ins), own
