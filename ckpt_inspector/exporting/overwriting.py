"""What an export does to the checkpoints that are already in its folder."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from ..core.errors import CheckpointError, ExportError
from ..core.files import Candidate
from ..core.folder import Folder
from ..core.format import Format
from ..core.text import listed
from ..core.views import Overlaid, Showing
from ..loading import file_names, salvage_mark
from ..loading.identifying import candidates
from ..wire.shard_index import INDEX_ENDING, SHARD_NUMBER
from .sharing import files_read, same_content, users_of

_NOTES = re.compile(r"(readme|licen[cs]e|notice)[^/]*|[^/]*\.md", re.IGNORECASE)


@dataclass(frozen=True)
class Overwriting:
    """The files `names` of `new` are about to go into `old`. Both are the subfolder `home` of the export."""

    old: Folder
    new: Folder
    names: Sequence[str]
    home: str
    is_one_file: bool  # the user named the file, and so means it for the graph that lies beside it

    @classmethod
    def of(cls, old: Folder, new: Folder, names: Sequence[str], is_one_file: bool) -> "Overwriting":
        if not (home := names[0].rpartition("/")[0]):
            return cls(old, new, names, "", is_one_file)
        inside = [name.removeprefix(f"{home}/") for name in names if name.startswith(f"{home}/")]
        return cls(old.enter(home), new.enter(home), inside, f"{home}/", is_one_file)

    def stale(self, is_source: Callable[[str], bool], beside_source: Callable[[str], bool]) -> list[str]:
        """The files of the replaced checkpoint that have to go. Raises if another checkpoint is in the way."""
        present = self.old.names()
        if (self.old.is_listed and not present) or not (found := candidates(self.new, [self.names[0]])):
            return []
        format, ours = found[0]
        if not self.old.is_listed:
            whole = file_names.unsharded(ours.entry)
            companions = (ours.prefix + ending for ending in file_names.endings("graph", "state"))
            self.old.look_for([*self.names, whole, whole + INDEX_ENDING, *companions])
            present = self.old.names()
        # Formats list the folder again and again, and a scan exports thousands of checkpoints into one.
        return replace(self, old=Showing(self.old, present))._stale(format, ours, is_source, beside_source)

    def _stale(
        self, format: Format, ours: Candidate, is_source: Callable[[str], bool], beside_source: Callable[[str], bool]
    ) -> list[str]:
        present = self.old.names()
        self._refuse_a_preferred_file(beside_source)
        taken = [name for name in self.names if self.old.has(name)]
        is_shard = self.is_one_file and SHARD_NUMBER.search(self.names[0])
        rivals, paired = ([], set()) if is_shard else (self._rivals(format, present), self._paired(format))
        touched = {*taken, *rivals, *paired}
        replaced = [
            (its_format, old)
            for its_format, old in candidates(self.old, sorted(touched.intersection(present)))
            if old.entry in rivals or (old.prefix == ours.prefix and touched.intersection(old.members) and not is_shard)
        ]
        entries = {old.entry for _, old in replaced}
        # If the export replaces all that is there, reading the old files is in vain.
        has_others = not set(present).issubset(taken) or self.old.subfolders()
        stale = {*rivals, *(name for pair in replaced if has_others for name in self._leftovers(*pair, paired))}
        stale.update(filter(self.old.has, [name + salvage_mark.SUFFIX for name in (*self.names, *stale)]))
        stale.difference_update(self.names)
        rewritten = [name for name in taken if name not in entries and name not in file_names.RUN_LISTS]
        if not (stale or paired or rewritten):
            return []

        users = users_of(self.old, but=entries | stale, besides={*self.names, *stale})
        for name in rewritten:
            if name in users and not same_content(self.old.open(name), self.new.open(name)):
                owners = listed(user.entry for user in users[name])
                raise self._refusal(name, f"it would be replaced, and {owners} cannot do without it")
        stale = {name for name in stale if name not in users and not is_source(self.home + name)}
        if stuck := sorted({*rivals, *paired} - stale):
            whose = "the source" if is_source(self.home + stuck[0]) else "another checkpoint"
            raise self._refusal(stuck[0], f"it would be loaded with the export or in its place, and belongs to {whose}")
        if stale and not self.old.is_listed:
            raise self._refusal(min(stale), "it would have to go, and with no listing it is unknown what else needs it")
        return [self.home + name for name in sorted(stale, key=lambda name: (name not in entries, name))]

    def _rivals(self, format: Format, present: Sequence[str]) -> list[str]:
        """The same weights, cut otherwise: a single file beside a new index, or the shards of another count."""
        wholes = {file_names.unsharded(name) for name in self.names}
        starts = tuple(whole.partition(".")[0] for whole in wholes)
        alike = [
            n for n in present if n.startswith(starts) and file_names.unsharded(n) in wholes and n not in self.names
        ]
        formats = {name: each for each, old in candidates(self.old, alike) for name in old.members}
        return [n for n in alike if formats.get(n, format if file_names.confidence(n) else None) is format]

    def _paired(self, format: Format) -> set[str]:
        """The old files that opening the export would read too."""
        after, entry = Overlaid(self.old, self.new, self.names), self.names[0]
        try:
            found = format.files.find(after, [entry])
        except CheckpointError:
            return set()
        if self.is_one_file:  # a file that fills a gap in another checkpoint is meant to
            found = [candidate for candidate in found if candidate.entry == entry]
        named = self._removable({name for candidate in found for name in candidate.members})
        return named and named & files_read(format, after, entry, otherwise=named)

    def _leftovers(self, format: Format, old: Candidate, paired: Collection[str]) -> set[str]:
        """Only reading a checkpoint tells which files are its own, and not just named like them."""
        read = files_read(format, self.old, old.entry, otherwise=[old.entry])
        return self._removable(read.union(name for name in old.members if name in paired))

    def _removable(self, names: set[str]) -> set[str]:
        return {
            name
            for name in names.difference(self.names)
            if self.old.has(name)
            and not _NOTES.fullmatch(name)
            and not (self.is_one_file and file_names.is_graph(name))
        }

    def _refuse_a_preferred_file(self, beside_source: Callable[[str], bool]) -> None:
        """Unless the source's folder has it too: then the export only mirrors that folder."""
        preferred = None if self.is_one_file else file_names.LOSES_TO.get(file_names.unsharded(self.names[0]))
        for name in (preferred, preferred + INDEX_ENDING) if preferred else ():
            if self.old.has(name) and not beside_source(self.home + name):
                raise self._refusal(name, f"Hugging Face's libraries would load it, and not the new {self.names[0]}")

    def _refusal(self, name: str, why: str) -> ExportError:
        return ExportError(f"{self.old.path(name)}: {why}. Export to another folder, or move this file away.")
