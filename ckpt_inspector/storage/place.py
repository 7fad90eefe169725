"""The one interface to disks and stores."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from ..core.errors import CheckpointError
from ..core.folder import Folder
from .url import Location

Decide = Callable[[], tuple[list[str], list[str]]]  # gives the names to replace and to remove, or raises


class Place(ABC):
    """A file or folder, which need not exist. `str` names it without credentials; a pickle takes them to a worker."""

    is_remote = False  # so that each question costs a request

    @abstractmethod
    def __truediv__(self, name: str) -> "Place": ...

    @property
    @abstractmethod
    def parent(self) -> "Place": ...

    @property
    @abstractmethod
    def location(self) -> Location:
        """What users are given for it, as in `ckpt.files`."""

    def link_to(self, path: str) -> str:
        """Another path of this disk or store, as users get it: it opens as this place does."""
        return path

    @property
    def name(self) -> str:
        return self.location.name

    @property
    @abstractmethod
    def steps(self) -> tuple[str, ...]:
        """The names that lead here."""

    @abstractmethod
    def normalised(self) -> "Place":
        """Without what only its spelling adds: a `..` on a disk, and in a URL a last slash or a version."""

    @property
    def version(self) -> str:
        """If one version of an object was asked for."""
        return ""

    @property
    def identity(self) -> str:
        """The same by whichever links it was reached."""
        return str(self)

    @property
    def is_link(self) -> bool:
        return False

    @property
    def is_private(self) -> bool:
        """Whether only this process can see it."""
        return False

    def is_within(self, other: "Place") -> bool:
        return any((self.identity + mark).startswith(other.identity.rstrip(mark) + mark) for mark in ("/", os.path.sep))

    def borrowing(self, lenders: Iterable["Place"]) -> "Place":
        """With the credentials of the first lender in the same store, where it has none of its own."""
        return self

    def describe(self, error: Exception) -> str:
        """Any error that happened here, in words that hold no credentials."""
        if isinstance(error, CheckpointError):
            return str(error)
        return f"{self}: it could not be handled ({type(error).__name__}: {error})."

    # Looking and reading

    @abstractmethod
    def kind(self) -> Literal["file", "folder"] | None: ...

    @abstractmethod
    def size(self) -> int | None:
        """None if this is no file."""

    @abstractmethod
    def names_a_folder(self) -> bool:
        """Whether the user surely means a folder: one that exists on a disk, or a URL that ends in a slash."""

    @abstractmethod
    def folder(self, will_list: bool = True) -> Folder:
        """To list and open what is in it. Unless it `will_list`, a store is asked about each name that is needed."""

    def read(self) -> bytes:
        return self.parent.folder(will_list=False).open(self.name).read()

    @abstractmethod
    def holds_files(self) -> bool:
        """Other than scratch files."""

    @abstractmethod
    def file_test(self, files: Iterable["Place"]) -> Callable[[str], bool]:
        """Tells whether a name in this folder is one of `files`, however they were reached."""

    # Writing. Whether a file may be replaced is not decided here, but in `exporting/publishing.py`.

    @abstractmethod
    def require_writable(self) -> None:
        """Refuse now a file that surely cannot be written later."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """Goes around all writing into this folder, and turns the system's errors into ours."""

    @abstractmethod
    def stage(self) -> AbstractContextManager[Path]:
        """A hidden folder on a disk, in which to write the files that `publish` brings into this folder."""

    @abstractmethod
    def publish(self, stage: Path, names: Sequence[str], decide: Decide, is_exclusive: bool = False) -> None:
        """The files appear whole and together, or not at all. The first opens the others.

        `decide` is asked when no other writer can come between. `is_exclusive` if it wants the folder to itself.
        """

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Whole or not at all, for a file that nobody else writes, such as a record of the scan that holds the lock."""

    def make_folder(self) -> None:  # noqa: B027
        """On a disk. A store makes its folders as files arrive."""

    @abstractmethod
    def remove(self) -> None:
        """The file, if there is one."""

    @abstractmethod
    def locked(self) -> AbstractContextManager[bool]:
        """Hold this folder for one scan. Gives False if another has it."""

    @abstractmethod
    def clear_leftovers(self) -> None:
        """Remove the scratch files of killed exports into this folder, and leave those of running ones."""

    @abstractmethod
    def folders_with_scratch(self) -> Iterable["Place"]:
        """Those of this tree in which an export is running, or was killed."""
