"""What the checks of a format cover of a loader's work. By default nothing, so no target is said to load."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic

from .rules import C
from .target import Framework, Target


@dataclass(frozen=True)
class Coverage(Generic[C]):
    """Of the targets of one framework, for one format.

    `means` says, for the manual, which call a verdict is about and what is checked of it.
    `usual(contents)` are the targets that people load such files into, for `verdicts()`; by default, the newest.
    `gaps(contents, target)` gives a sentence for each thing that this loader does with these files and that no check
    looks at. With none, and no error, the verdict is "loads".
    """

    framework: Framework
    means: str = "Nothing is checked but that the files are whole."
    usual: Callable[[C], Iterable[str]] | None = None
    gaps: Callable[[C, Target], Iterable[str]] = lambda contents, target: [
        f"What {target} demands of {contents.name} was not checked, only that it is whole."
    ]
