"""What a format gives the rest of the product."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .contents import Contents
from .conversion import Converter, Exporter
from .coverage import Coverage
from .files import Confidence, Files
from .options import Option
from .rules import AnyRemedy, Check, Symptom
from .source import Source
from .target import Framework

HEAD_BYTES = 4096


@dataclass(frozen=True)
class Format:
    """`probe(source, head)` goes by content, given the first `HEAD_BYTES`.

    `read(folder, entry, **options)` reads headers only. What it cannot read goes into `Contents.damage`.
    """

    name: str
    title: str
    probe: Callable[[Source, bytes], Confidence]
    read: Callable[..., Contents[Any]]
    files: Files = field(default_factory=Files)
    frameworks: tuple[Framework, ...] = ()
    coverage: tuple[Coverage[Any], ...] = ()
    checks: tuple[Check[Any], ...] = ()
    remedies: tuple[AnyRemedy, ...] = ()
    damage_symptoms: tuple[Symptom, ...] = ()  # what its frameworks say of a file that `damaged-file` reports
    damage_remark: str = ""  # what else those errors can mean
    options: tuple[Option, ...] = ()  # of `read`, for what a file does not say about itself
    converters: tuple[Converter, ...] = ()
    exporters: tuple[Exporter, ...] = ()
