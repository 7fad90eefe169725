"""What grouping the files of a folder gives."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeAlias

Wanted: TypeAlias = Collection[str] | None  # the files and prefixes that were asked for, if not the whole folder


@dataclass(frozen=True)
class Found:
    """A checkpoint. With no `format` it is a model's folder, an archive or a file that is only named like one."""

    path: str
    entry: str
    format: str | None = None
    members: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = ()  # the run's last checkpoint, which a state file names
    own_folder: str = ""  # for its mended copy, if it shares a file with another checkpoint
    levels_up: int = 0  # to the folder from which its members are named
    marks: tuple[str, ...] = ()  # the files beside it that say it was salvaged
    stands_for: tuple[str, ...] = ()  # of a model's folder, the members that would otherwise be checkpoints

    @property
    def is_folder(self) -> bool:
        return bool(self.stands_for)

    def path_of(self, member: str) -> str:
        return self.path.removesuffix(self.entry) + member


@dataclass(frozen=True)
class Mirrored:
    """The folder in which it was found is `mirror` in the output tree."""

    found: Found
    mirror: tuple[str, ...]


def is_asked_for(name: str, wanted: Collection[str]) -> bool:
    """By its name or by a prefix, as `model` asks for model-0001.params."""
    return name in wanted or any(name[: mark.start()] in wanted for mark in re.finditer(r"[-_.]", name))
