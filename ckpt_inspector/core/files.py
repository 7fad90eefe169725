"""How a format names its files, and which of them belong together. Loading, scans and exports all go by this."""

import re
import sys
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from .folder import Folder, loosely
from .text import natural

# "state" resumes training, and "data" is bare values, in files that are named after the entry.
FileRole = Literal["weights", "graph", "state", "index", "data"]

_STEP = re.compile(r"(?P<run>.*(?:[-_=.]|epoch|step))(?P<step>\d{1,12})")


class Confidence(IntEnum):
    """How well a file fits a format. The best fit wins, so no probe needs to know what other formats look like."""

    NO = 0
    POSSIBLE = 1
    LIKELY = 2
    SURE = 3


class Member(NamedTuple):
    """One file of a checkpoint, which the framework names by a prefix and `ending`.

    `by_name` is what the ending says of a file whose content no probe recognises. If SURE, it is a damaged checkpoint.
    If LIKELY, other programs use the ending too. If POSSIBLE, the file is tried where there is nothing better.
    """

    role: FileRole
    ending: str
    by_name: Confidence = Confidence.SURE


@dataclass(frozen=True)
class Candidate:
    """One checkpoint in a folder.

    `entry` is the member to open. `members` are all that seem to belong to it, readable or not, and `prefix` is what
    the framework calls it. Of candidates with the same `series`, such as the epochs of one run, the last is meant.
    """

    entry: str
    members: tuple[str, ...]
    prefix: str
    series: str
    may_be_data: bool = False  # plain arrays, which are taken for the checkpoint only if their folder has no other


@dataclass(frozen=True, kw_only=True)
class Files:
    """Most formats only fill this in. One whose files belong together by more than a prefix overrides the methods."""

    members: tuple[Member, ...] = ()
    other_names: Mapping[Confidence, str] = field(default_factory=dict)  # as patterns, with what they say
    usual_names: tuple[str, ...] = ()  # asked for in a folder that cannot be listed
    counts_steps: bool = False  # so names that differ only in a number are one run
    wins_over: Mapping[str, str] = field(default_factory=dict)  # loaders take the first name where a folder has both
    unscanned: tuple[str, ...] = ()  # endings of plain arrays that a scan passes over, unless it is asked for them
    run_list: str | None = None  # a file that lists a run's checkpoints, each of which loads without it
    part_mark: str | None = None  # a pattern for what only the names of its index and shards have, besides a number

    def claims(self, name: str) -> bool:
        """Whether a file of this name is this format's, whatever its content looks like, and even if it is hidden."""
        return False

    def current_step(self, run: Folder, name: str = "") -> str | None:
        """Where each step is a subfolder: the one that the run's folder, or the file `name` in it, stands for."""
        return None

    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        """Groups the files that the probe accepted with their companions, oldest first."""
        data = self._data(folder, recognised)
        candidates, taken = [], set[str]()
        for entry in sorted(recognised, key=lambda name: self._role(name) != "weights"):
            if entry not in taken:
                companions = [name for name in self._companions(entry) if folder.has(name)]
                taken.update(companions)
                candidates.append(Candidate(entry, (entry, *companions, *data.get(entry, ())), *self._run(entry)))
        return sorted(candidates, key=lambda each: (self._step(each.entry), each.entry))

    def ask_for_companions(self, folder: Folder, entry: str) -> None:
        """Has a folder with no listing look for them."""
        folder.look_for(self._companions(entry))

    def root(self, folder: Folder, entry: str) -> tuple[Folder, str]:
        """The folder that the members are named from, and the entry's name there. A checkpoint may span folders."""
        return folder, entry

    def companion_name(self, name: str, weights: str) -> str | None:
        """What the graph or state `name` must be called to be found beside `weights`. None if it cannot be renamed."""
        member = self._member(name)
        return self._stem(weights) + member.ending if member and member.role in ("graph", "state") else None

    def endings(self, *roles: FileRole) -> tuple[str, ...]:
        return tuple(member.ending for member in self.members if member.role in roles)

    def _member(self, name: str) -> Member | None:
        return next((member for member in self.members if name.lower().endswith(member.ending)), None)

    def _role(self, name: str) -> FileRole | None:
        return member.role if (member := self._member(name)) else None

    def _stem(self, name: str) -> str:
        return name[: -len(member.ending)] if (member := self._member(name)) else name.rpartition(".")[0] or name

    def _step(self, name: str) -> int:
        return int(match["step"]) if self.counts_steps and (match := _STEP.fullmatch(self._stem(name))) else 0

    def _run(self, name: str) -> tuple[str, str]:
        """The prefix and the series."""
        stem = self._stem(name)
        if not self.counts_steps:
            return (stem, stem) if self._member(name) else (name, name)
        return stem, match["run"].rstrip("-_=.") if (match := _STEP.fullmatch(stem)) else name

    def _companions(self, entry: str) -> list[str]:
        if not self.endings("graph", "state"):  # the endings of weights are alternatives to each other
            return []
        roles: set[FileRole | None] = {"weights", "graph", "state"}
        roles.discard(self._role(entry))
        return [self._stem(entry) + member.ending for member in self.members if member.role in roles]

    def _data(self, folder: Folder, entries: Sequence[str]) -> dict[str, list[str]]:
        """Only parsing an entry would tell which files hold its data, so all that are named after it count."""
        if not (endings := self.endings("data")):
            return {}
        present = {loosely(name): name for name in folder.names()}
        names, data = sorted(present), {}
        for entry in entries:
            loose = loosely(entry)
            longer = names[bisect_right(names, loose) : bisect_right(names, loose + chr(sys.maxunicode))]
            named = (*longer, *(self._stem(loose) + ending for ending in endings))
            data[entry] = [present[name] for name in named if name in present]
        return data


@dataclass(frozen=True, kw_only=True)
class FolderFiles(Files):
    """Of a format whose checkpoint is a folder, in which its framework names every file.

    Any of those files opens the whole. The folder means this checkpoint, whatever other files lie in it.
    """

    own_names: tuple[str, ...]  # as patterns of whole names; the first that a file has gives the entry

    def claims(self, name: str) -> bool:
        return any(re.fullmatch(pattern, name) for pattern in self.own_names)

    def in_folder(self, folder: Folder) -> list[str]:
        """Its files, the entry first."""
        names = sorted(folder.names(), key=natural)
        return list(dict.fromkeys(name for pattern in self.own_names for name in names if re.fullmatch(pattern, name)))

    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        members = self.in_folder(folder.real) or list(recognised)  # a view may leave hidden files out
        return [Candidate(members[0], tuple(members), prefix="", series="")]

    def ask_for_companions(self, folder: Folder, entry: str) -> None:
        folder.look_for(self.usual_names)
