"""What the checks of a format cover of a loader's work. A target with no coverage is never said to load."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .contents import Contents
from .target import Target

C = TypeVar("C", bound=Contents[Any])


@dataclass(frozen=True)
class Coverage(Generic[C]):
    """Of the targets of one framework, for one format.

    `means` says, for the manual, which call a verdict is about and what is checked of it.
    `usual(contents)` are the targets that people load such files into, for `verdicts()`.
    `gaps(contents, target)` gives a sentence for each thing that this loader does with these files and that no check
    looks at. With none, and no error, the verdict is "loads".
    """

    framework: str
    means: str
    usual: Callable[[C], Iterable[str]]
    gaps: Callable[[C, Target], Iterable[str]]
