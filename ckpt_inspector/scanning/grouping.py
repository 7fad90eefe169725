"""Sorts the files of one folder into checkpoints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..core.errors import UnreadableError
from ..core.files import Candidate, Confidence
from ..core.folder import Folder
from ..core.format import Format
from ..core.views import Showing
from ..loading import file_names, salvage_mark
from ..loading.identifying import candidates
from ..wire.impostors import impostor
from .found import Found, Wanted, is_asked_for
from .model_folders import model_in


def group(folder: Folder, names: Sequence[str], wanted: Wanted = None) -> list[Found]:
    if model := model_in(folder, names, wanted):
        own = set(model.stands_for)
        return [model, *_by_content(folder, [name for name in names if name not in own], wanted)]
    # Asked for nothing but unrelated files, say what they are. Among others, as from `scan *`, they are passed over.
    return _by_content(folder, names, wanted) or [Found(str(folder.path(name)), name) for name in sorted(wanted or ())]


def _by_content(folder: Folder, names: Sequence[str], wanted: Wanted) -> list[Found]:
    found = candidates(Showing(folder, names), list(names))
    last = {(format.name, candidate.series): candidate for format, candidate in found}
    owners = Counter(member for _, candidate in found for member in {candidate.entry, *candidate.members})
    uses = Counter([*names, *folder.subfolders(), *(candidate.prefix for _, candidate in found)])
    result = []
    for format, candidate in found:
        if _is_wanted(format, candidate, wanted):
            is_shared = any(owners[member] > 1 for member in candidate.members)
            own_folder = candidate.prefix if candidate.prefix and uses[candidate.prefix] == 1 else candidate.entry
            neighbours = last[format.name, candidate.series].members
            checkpoint = _checkpoint(folder, format, candidate, neighbours, own_folder if is_shared else "")
            marks = (name + salvage_mark.SUFFIX for name in candidate.members)
            result.append(replace(checkpoint, marks=tuple(filter(uses.__contains__, marks))))
    others = [name for name in names if name not in owners and (wanted is None or is_asked_for(name, wanted))]
    return result + [Found(str(folder.path(name)), name) for name in others if _deserves_a_row(folder, name)]


def _checkpoint(
    folder: Folder, format: Format, candidate: Candidate, neighbours: tuple[str, ...], own_folder: str
) -> Found:
    root, entry = format.files.root(folder, candidate.entry)
    levels_up = next(level for level, around in enumerate(_outwards(folder)) if around.path() == root.path())
    own_folder = "" if levels_up else own_folder
    return Found(
        str(root.path(entry)), candidate.entry, format.name, candidate.members, neighbours, own_folder, levels_up
    )


def _outwards(folder: Folder) -> Iterator[Folder]:
    yield folder
    if outer := folder.outer():
        yield from _outwards(outer[0])


def _is_wanted(format: Format, candidate: Candidate, wanted: Wanted) -> bool:
    if wanted is None:
        return not (candidate.may_be_data and candidate.entry.lower().endswith(format.files.unscanned))
    return any(name in wanted for name in (candidate.entry, candidate.prefix, candidate.series, *candidate.members))


def _deserves_a_row(folder: Folder, name: str) -> bool:
    if file_names.ARCHIVE.search(name) or file_names.confidence(file_names.COMPRESSED.sub("", name)) is Confidence.SURE:
        return True
    try:  # other programs use such a name too, so only a placeholder counts
        return file_names.confidence(name) is Confidence.LIKELY and impostor(folder.open(name)) is not None
    except UnreadableError:
        return True
