"""One checkpoint that was found, and how to open it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..core.bulk import in_bulk
from ..core.files import FolderFiles
from ..core.folder import Folder
from ..core.format import Format
from ..core.options import checked_options
from ..core.views import Showing
from ..editing.applying import load_state
from ..editing.state import State
from ..loading import salvage_mark
from ..loading.origin import Origin
from ..loading.placing import Spot
from ..loading.reading import origin_at, read
from ..registry import FORMATS
from ..storage.place import Place
from ..wire.archive import Archive
from .found import Found, Mirrored
from .stamps import Stamps, stamps

_FORMATS = {format.name: format for format in FORMATS}


class _Listed(Showing):
    """A mark is looked for only in a listing. The scan has made one, and does not ask a store for it again."""

    is_listed = True


@dataclass(frozen=True)
class ScanEntry(Mirrored):
    """`found` lies in `folder`."""

    folder: Folder
    archive: Archive | None = None
    stays_packed: bool = False

    def open(self, options: Mapping[str, Any]) -> State:
        """As `load` would, but with the companions known, so the cost does not grow with the folder.

        Of the load `options`, it takes those that its format has.
        """
        origin, found = self._origin(options), self.found
        folder = origin.folder
        origin = replace(origin, options=checked_options(origin.format.options, _declared(origin.format, options)))
        # A checkpoint that is a folder has all that lies in it as companions.
        if found.format and not isinstance(origin.format.files, FolderFiles):
            names = () if found.levels_up else (origin.entry, *found.members, *found.neighbours, *found.marks)
            view = _Listed if found.marks else Showing
            origin = replace(origin, folder=view(folder, filter(folder.has, {n for n in names if "/" not in n})))
        with in_bulk():
            origin, contents = read(origin)
        if origin.store:
            origin.store.is_opening = False
        return State(origin if self.stays_packed else replace(origin, archive=None), contents)

    def open_result(self, output: Place, files: Sequence[str], options: Mapping[str, Any]) -> State:
        """Its export, whose `files` are named from the top of `output`."""
        entry, origin = output / files[0], self._origin(options)
        options = _declared(origin.format, options)
        if self.stays_packed:
            return load_state((entry / origin.inner_prefix).location, None, options)
        if self.found.is_folder:
            return load_state(entry.location, None, options)
        home = files[0].removesuffix(entry.name)
        members = tuple(name.removeprefix(home) for name in files if name.startswith(home))
        marks = tuple(name for name in members if name.endswith(salvage_mark.SUFFIX))
        found = Found(str(entry), entry.name, origin.format.name, members, marks=marks)
        return ScanEntry(found, (), entry.parent.folder(will_list=False)).open(options)

    def stamps(self, members: Sequence[str]) -> Stamps:
        return stamps((self.folder if self.found.is_folder else self._origin({}).folder).real, self.archive, members)

    @property
    def destination(self) -> tuple[str, ...]:
        """The folder in the output tree that it is exported into."""
        if self.stays_packed:
            return self.mirror
        above = self.mirror[: max(0, len(self.mirror) - self.found.levels_up)]
        return (*above, self.found.own_folder) if self.found.own_folder else above

    def _origin(self, options: Mapping[str, Any]) -> Origin:
        if self.found.is_folder and (variant := options.get("variant")):
            origin = origin_at(Spot(self.folder, "", self.archive), variant)
        elif self.found.format is None:  # this unwraps it, takes its folder with it, or says what it is
            origin = origin_at(Spot(self.folder, self.found.entry, self.archive))
        else:
            origin = Origin(_FORMATS[self.found.format], self.folder, self.found.entry, self.archive)
        folder, entry = origin.format.files.root(origin.folder, origin.entry)
        return replace(origin, folder=folder, entry=entry)


def _declared(format: Format, options: Mapping[str, Any]) -> dict[str, Any]:
    return {option.name: options[option.name] for option in format.options if option.name in options}
