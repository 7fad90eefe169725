"""What a format gives the rest of the product."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from .advice import Advice
from .contents import Contents
from .conversion import Converter, Exporter
from .coverage import Coverage
from .errors import UnreadableError
from .files import Confidence, Files
from .folder import Folder
from .options import Option
from .rules import Check, ErrorReader, Remedy, Symptom
from .source import Source
from .target import Framework

HEAD_BYTES = 4096

Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Format:
    """`probe(source, head)` goes by content, given the first `HEAD_BYTES`, and `files` by names.

    `read(folder, entry, **options)` reads headers only. What it cannot read goes into `Contents.damage`.
    """

    name: str
    title: str
    probe: Callable[[Source, bytes], Confidence]
    read: Callable[..., Contents]
    files: Files = field(default_factory=Files)
    coverage: tuple[Coverage, ...] = ()  # one for each framework that reads it
    checks: tuple[Check, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    damage_symptoms: tuple[Symptom, ...] = ()  # what its frameworks say of a file that `damaged-file` reports
    damage_remark: str = ""  # what else those errors can mean
    error_readers: tuple[ErrorReader, ...] = ()  # of its frameworks' loaders, which may be given any format's file
    advice: tuple[Advice, ...] = ()  # likewise for any file
    loader: str = ""  # the call that reads it, to tell whoever gave the file to another framework
    options: tuple[Option, ...] = ()  # of `read`, for what a file does not say about itself
    converters: tuple[Converter, ...] = ()
    exporters: tuple[Exporter, ...] = ()

    @property
    def frameworks(self) -> list[Framework]:
        return [each.framework for each in self.coverage]


def sniff(kind_of: Callable[[Source, bytes], Kind | None], folder: Folder, name: str) -> Kind | None:
    """Which of a format's kinds a file is, by its content. One that cannot be opened is of none."""
    try:
        source = folder.open(name)
        return kind_of(source, source.head(HEAD_BYTES))
    except UnreadableError:
        return None
