"""What a format gives the rest of the product."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from .contents import Contents
from .conversion import Converter, Exporter
from .coverage import Coverage
from .folder import Folder
from .options import Option
from .rules import AnyRemedy, Check, Symptom
from .source import Source
from .target import Framework

HEAD_BYTES = 4096


class Confidence(IntEnum):
    """How well a file fits a format. The best fit wins, so no probe needs to know what other formats look like."""

    NO = 0
    POSSIBLE = 1
    LIKELY = 2
    SURE = 3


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


@dataclass(frozen=True)
class Format:
    """`probe(source, head)` goes by content, given the first `HEAD_BYTES`.

    `find(folder, recognised)` groups the files that `probe` accepted, with their companions, oldest first.
    `read(folder, entry, **options)` reads headers only. What it cannot read goes into `Contents.damage`.
    `root(folder, entry)` is for a checkpoint that spans folders: it gives the folder that its members are named from.
    `look_around(folder, entry)` has a folder with no listing look for the usual names of the companions.
    """

    name: str
    title: str
    probe: Callable[[Source, bytes], Confidence]
    find: Callable[[Folder, Sequence[str]], list[Candidate]]
    read: Callable[..., Contents[Any]]
    root: Callable[[Folder, str], tuple[Folder, str]] = lambda folder, entry: (folder, entry)
    look_around: Callable[[Folder, str], None] = lambda folder, entry: None
    frameworks: tuple[Framework, ...] = ()
    coverage: tuple[Coverage[Any], ...] = ()
    checks: tuple[Check[Any], ...] = ()
    remedies: tuple[AnyRemedy, ...] = ()
    damage_symptoms: tuple[Symptom, ...] = ()  # what its frameworks say of a file that `damaged-file` reports
    damage_remark: str = ""  # what else those errors can mean
    options: tuple[Option, ...] = ()  # of `read`, for what a file does not say about itself
    converters: tuple[Converter, ...] = ()
    exporters: tuple[Exporter, ...] = ()

    @staticmethod
    def each_alone(folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        """The `find` of a format whose checkpoints are single files. Those that differ only in a number are one run."""
        stems = {name: name.rpartition(".")[0] or name for name in recognised}
        steps = {name: re.fullmatch(r"(.*(?:[-_=.]|epoch|step))(\d{1,12})", stem) for name, stem in stems.items()}
        order = sorted(recognised, key=lambda name: (int(step[2]) if (step := steps[name]) else 0, name))
        return [Candidate(n, (n,), stems[n], step[1].rstrip("-_=.") if (step := steps[n]) else n) for n in order]
