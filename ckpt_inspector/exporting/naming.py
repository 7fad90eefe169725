"""The names of an export in its own format, where the user has named a file and not a folder."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from ..core.errors import ExportError
from ..core.format import Format
from ..core.text import listed
from ..loading import file_names
from ..storage.place import Place

OWN = "own"  # the format that converts nothing, whatever the path looks like
_ADVICE = "Name a folder, or another format to convert to."


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def names_a_file(place: Place, members: Sequence[str]) -> bool:
    """`run.v2` is a folder, and `x.pt` is not."""
    suffix = suffix_of(place.name)
    is_known = suffix in file_names.SUFFIXES or suffix in map(suffix_of, members)
    return bool(suffix and (is_known or file_names.ARCHIVE.search(place.name))) and not place.names_a_folder()


def renamed(format: Format, members: Sequence[str], file_name: str) -> list[str]:
    """The names of `members` once the weights are called `file_name`, and their companions are named to match."""
    if file_name in members:
        return list(members)
    alike = [name for name in members if suffix_of(name) == suffix_of(file_name)]
    if len(members) == 1:
        if not (alike or takes_suffix(format, suffix_of(file_name))):
            raise ExportError(f"{file_name}: in its own format, this is a file like {members[0]}. {_ADVICE}")
        return [file_name]
    names = [file_name if [name] == alike else format.files.companion_name(name, file_name) for name in members]
    if file_name not in names or None in names or file_names.is_graph(file_name) or len(set(names)) < len(names):
        raise ExportError(
            f"{file_name}: in its own format, this is {len(members):,} files that find each other by their names "
            f"({listed(members, 3)}). {_ADVICE}"
        )
    return [name for name in names if name]


def takes_suffix(format: Format, suffix: str) -> bool:
    """Whether any file of this format may end so, as PyTorch's may in `.pt` or `.ckpt`. Most have several kinds."""
    is_one_kind = bool(format.converters) and not format.files.endings("graph", "state")
    return is_one_kind and suffix in (*format.files.endings("weights"), *file_names.VAGUE_SUFFIXES)
