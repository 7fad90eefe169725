"""What the checks cover of each library's loader."""

from collections.abc import Iterable
from dataclasses import replace

from ..core.coverage import Coverage
from ..core.target import Target
from .adapters import coverage as adapter_coverage
from .contents import FolderContents
from .diffusers import coverage as diffusers
from .transformers import coverage as transformers

_OF_LIBRARIES: tuple[Coverage[FolderContents], ...] = (
    transformers.COVERAGE,
    adapter_coverage.COVERAGE,
    diffusers.COVERAGE,
)


def _for_its_own_folders(coverage: Coverage[FolderContents]) -> Coverage[FolderContents]:
    """The check `other-library` says what a library makes of another's folder."""
    name = coverage.framework.name

    def usual(contents: FolderContents) -> Iterable[str]:
        return () if contents.library != name else coverage.usual(contents) if coverage.usual else [name]

    def gaps(contents: FolderContents, target: Target) -> Iterable[str]:
        return coverage.gaps(contents, target) if contents.library == name else ()

    return replace(coverage, usual=usual, gaps=gaps)


COVERAGE = tuple(map(_for_its_own_folders, _OF_LIBRARIES))
