"""A checkpoint in several files: shards, and the JSON index that says which of them holds each tensor.

A format declares its files as `ShardedFiles`, and takes from that `is_index` for its probe, and `read`. Its
contents keep the `ShardSet` that `read` gives as `shard_set`, which serves `shard_rules.py` and writes the index.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from ..core.contents import Contents, Output
from ..core.damage import Attempts
from ..core.errors import DamagedError, UnreadableError, UnsupportedError
from ..core.files import Candidate, Files
from ..core.folder import Folder, loosely, stays_inside
from ..core.format import HEAD_BYTES
from ..core.losses import Part
from ..core.source import Source
from ..core.tensor import Tensor
from ..core.text import listed
from .documents import decode, read_json
from .impostors import genuine

# Writers pad a shard's number with zeros, which tells it from fold-1-of-5.pt.
_NUMBERED = re.compile(r"(?P<start>.*[-_])(?P<number>\d{3,6})(?P<end>-of-0*(?P<count>[1-9]\d{0,3})\..*)")
SHARD_NUMBER = re.compile(r"-\d{5,}-of-\d{5,}")  # as most writers, and ours, spell it
INDEX_ENDING = ".index.json"
# Hugging Face's libraries put a variant, such as fp16, before the last suffix of a name.
_VARIANT = re.compile(r"(?P<stem>model|(?:diffusion_)?pytorch_model)\.(?P<variant>\w+)(?P<suffix>\.safetensors|\.bin)")
_TOTALS = ("total_size", "total_parameters")


class Shard(Protocol):
    """What a format's reader makes of one file."""

    @property
    def tensors(self) -> Sequence[Tensor]: ...

    @property
    def damage(self) -> Sequence[UnreadableError]: ...


S = TypeVar("S", bound=Shard)
# The keys of a shard that stand for something other than one tensor, such as a tuple, each with the tensors in it.
Compounds = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ShardSet:
    """The index of a checkpoint in several files. `index` is None if it is absent or unreadable."""

    index_name: str
    index: Mapping[str, Any] | None
    is_absent: bool = False
    misplaced: Sequence[str] = ()  # tensors that the index omits, or looks for in another shard
    elements: int | None = None  # in all tensors as they were read, if all were
    omitted: Sequence[str] = ()  # of the misplaced, those that it does not list at all
    unheld: Sequence[str] = ()  # tensors that it lists, and that no shard holds though all were read
    gone: Sequence[str] = ()  # the shards that it names, where those of another save have taken their place
    unlisted: Sequence[str] = ()  # shards that were found by their numbers, and that it does not name
    damage: Sequence[UnreadableError] = ()  # of the checkpoint's damage, what lies in the index alone

    @property
    def lacks_metadata(self) -> bool:
        return self.index is not None and not isinstance(self.index.get("metadata"), dict)

    @property
    def is_true(self) -> bool:
        return self.index is not None and not (self.misplaced or self.unheld or self.gone or self.lacks_metadata)

    def rebuilt(self) -> "ShardSet":
        """`index_output` takes the map and the totals from the tensors, so only the faults have to go."""
        index = dict(self.index or {"weight_map": {}})
        if not isinstance(index.get("metadata"), dict):
            index = {"metadata": {"total_size": 0}} | {key: each for key, each in index.items() if key != "metadata"}
        return ShardSet(self.index_name, index, elements=None if self.unheld or self.gone else self.elements)

    def parts(self) -> list[Part]:
        """Without the totals, which follow from the tensors."""
        index = dict(self.index or {})
        metadata = index.pop("metadata") if isinstance(index.get("metadata"), dict) else {}
        entries = (index | metadata).items()
        return [Part("metadata", f"index.{k}", v) for k, v in entries if k not in ("weight_map", *_TOTALS)]

    def listed_of(self, compounds: Compounds) -> Compounds:
        """Those that the index lists by their own key, and not by their tensors."""
        return {key: names for key, names in compounds.items() if self.index and key in self.index["weight_map"]}

    def index_output(
        self, held: Mapping[str, Sequence[Tensor]], compounds: Mapping[str, Compounds] | None = None
    ) -> Output:
        """A true index of shards that hold these tensors and compounds. It is the first file of an export."""
        tensors = [tensor for each in held.values() for tensor in each]
        index = dict(self.index or {"metadata": {"total_size": 0}})
        homes = {tensor.name: shard for shard, each in held.items() for tensor in each}
        for shard, each in (compounds or {}).items():
            inside = {name for names in each.values() for name in names}
            homes = {name: home for name, home in homes.items() if name not in inside} | dict.fromkeys(each, shard)
        index["weight_map"] = dict(sorted(homes.items()))
        if isinstance(metadata := index.get("metadata"), dict):
            totals = {"total_size": sum(tensor.dense_nbytes for tensor in tensors)}
            # Only the model knew which tensors are parameters, so its count stands while none is added or dropped.
            if self.elements != sum(tensor.size or 0 for tensor in tensors):
                totals["total_parameters"] = sum(t.size or 0 for t in tensors if t.role == "weight")
            index["metadata"] = {key: totals.get(key, value) for key, value in metadata.items()}
        return Output.of_bytes(self.index_name, json.dumps(index, indent=2).encode() + b"\n")


def shard_set_of(contents: Contents) -> ShardSet | None:
    return getattr(contents, "shard_set", None)


@dataclass(frozen=True)
class Opened(Generic[S]):
    """What `ShardedFiles.read` found. A file that is no shard has no `shard_set`, and is the only one of `shards`."""

    name: str
    members: tuple[str, ...]
    shards: Mapping[str, S]  # those that could be read
    tensors: Sequence[Any]  # of all shards, each name once
    damage: tuple[UnreadableError, ...]
    absent: Mapping[str, str] = field(default_factory=dict)  # what the index lists and no shard gave, and where
    shard_set: ShardSet | None = None


@dataclass(frozen=True, kw_only=True)
class ShardedFiles(Files):
    """The files of a format whose weights are one file, or shards with an index."""

    shard_ending: str | None = None  # if it is not that of whole weights
    shard_number: re.Pattern[str] = re.compile(r"[-_]\d{3,6}-of-\d+(?=\.)")
    index_suffix: str = "{}" + INDEX_ENDING  # with the shards' suffix
    index_key: Callable[[str], str] = str  # what the index lists a tensor under

    @property
    def suffixes(self) -> tuple[str, ...]:
        return (self.shard_ending,) if self.shard_ending else self.endings("weights")

    def is_index(self, source: Source, head: bytes) -> bool:
        text = decode(head)
        is_ours = any(f'{suffix}"' in text for suffix in self.suffixes) or self._is_index_name(source.name)
        return text.lstrip().startswith("{") and '"weight_map"' in text and is_ours

    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        indexes, candidates, taken = self._indexes(folder), [], set[str]()
        for name in recognised:
            if loosely(name) in taken:
                continue
            index, shards = self._members(folder, name, indexes)
            if index or len(shards) > 1:
                # An unreadable index may not be recognised, so it cannot be the file to open.
                entry = index if index and indexes.get(index) else name
                members = (index, *shards) if index else tuple(shards)
                prefix = re.split("|".join(map(re.escape, self.suffixes)), index or self.shard_number.sub("", name))[0]
                prefix = prefix.removesuffix(self.index_suffix)
                candidates.append(Candidate(entry, members, prefix, prefix))
                taken.update(map(loosely, (name, *members)))
        return candidates + super().find(folder, [name for name in recognised if loosely(name) not in taken])

    def ask_for_companions(self, folder: Folder, entry: str) -> None:
        super().ask_for_companions(folder, entry)
        if self.shard_number.search(entry):
            folder.look_for([self._usual_index(entry)])

    def read(
        self,
        folder: Folder,
        entry: str,
        read_shard: Callable[[str], S],
        alone: bool = False,
        compounds: Callable[[S], Compounds] = lambda shard: {},
    ) -> Opened[S]:
        """`entry` is the index, any shard, or a whole file. `read_shard(name)` reads one file of `folder`.

        `alone` takes it for a whole file whatever its name: a conversion may write one shard of several to come.
        """
        index_name, names = (None, [entry]) if alone else self._members(folder, entry, self._indexes(folder))
        if not index_name and len(names) == 1:
            whole = read_shard(entry)
            return Opened(entry, (entry,), {entry: whole}, whole.tensors, tuple(whole.damage))
        attempt = Attempts()
        index = attempt(lambda name: _read_index(folder.open(name)), index_name)
        index_damage = list(attempt.damage)
        shards = read_parts(folder, names, read_shard, attempt)
        attempt.require(shards or index)
        tensors = joined_tensors(folder.path(index_name or entry), shards, attempt.damage, is_indexed=bool(index))
        homes = _homes(index) if index else {}
        nested = {key: names for each in shards.values() for key, names in compounds(each).items() if key in homes}
        keys = {tensor.name: self.index_key(tensor.name) for tensor in tensors}
        keys |= {name: key for key, names in nested.items() for name in names}
        held = {*keys.values(), *nested}
        absent = {key: files[0] for key, files in homes.items() if key not in held}
        sound = {name for name, shard in shards.items() if not shard.damage}
        named = {file for files in homes.values() for file in files}
        gone = sorted(named.difference(names))
        if sound.issuperset(names):  # so what the index looks for in a shard that is gone is nowhere else either
            sound.update(gone)
        if unheld := [key for key in absent if sound.issuperset(homes[key])]:
            cause = f"it lists {listed(unheld)}, which no shard holds. The files come from different saves."
            index_damage.append(DamagedError(folder.path(index_name or entry), cause))
            attempt.damage.append(index_damage[-1])
        misplaced = [
            tensor.name
            for name, shard in shards.items()
            for tensor in shard.tensors
            if index and name not in homes.get(keys[tensor.name], ())
        ]
        shard_set = ShardSet(
            index_name or self._usual_index(entry),
            index,
            is_absent=not index_name,
            misplaced=misplaced,
            elements=None if attempt.damage else sum(tensor.size or 0 for tensor in tensors),
            omitted=[name for name in misplaced if keys[name] not in homes],
            unheld=unheld,
            gone=gone,
            unlisted=[name for name, shard in shards.items() if index and name not in named and shard.tensors],
            damage=index_damage,
        )
        members = tuple(name for name in (index_name, *names) if name and folder.has(name))
        return Opened(index_name or entry, members, shards, tensors, tuple(attempt.damage), absent, shard_set)

    def _is_index_name(self, name: str) -> bool:
        """A variant may come before the last suffix: model.safetensors.index.fp16.json."""
        marks = (self.index_suffix.format(suffix).removesuffix("json") for suffix in self.suffixes)
        return loosely(name).endswith(".json") and any(mark in loosely(name) for mark in marks)

    def _usual_index(self, shard: str) -> str:
        whole = self.shard_number.sub("", shard)
        suffix = next((suffix for suffix in self.suffixes if whole.endswith(suffix)), self.suffixes[0])
        if _VARIANT.fullmatch(whole):
            return index_name_of(whole)
        return whole.removesuffix(suffix).removesuffix(suffix) + self.index_suffix.format(suffix)

    def _indexes(self, folder: Folder) -> dict[str, dict[str, str]]:
        """The shards of each index in the folder, by their loose names. An unreadable one has none."""
        mark = self.index_suffix.format("").removesuffix("json")
        names = (name for name in folder.names() if mark in loosely(name) and loosely(name).endswith(".json"))
        return {name: self._shards_of(folder, name) for name in names}

    def _shards_of(self, folder: Folder, index: str) -> dict[str, str]:
        """Those that an index names, and their siblings. If it names only absent ones, the set that is there."""
        if not (shards := _listed_shards(folder, index)):
            return {}
        present, series = folder.names(), set(map(_series, shards.values())) - {None}
        if any(loosely(name) in shards for name in present):
            return {loosely(name): name for name in present if _series(name) in series} | shards
        others = {_series(n): n for n in present if _series(n) and self._words(n) == self._words(index)}
        if len(others) == 1:
            return {loosely(name): name for name in numbered_parts(folder, *others.values())}
        return shards

    def _members(
        self, folder: Folder, entry: str, indexes: Mapping[str, Mapping[str, str]]
    ) -> tuple[str | None, list[str]]:
        """The index that a file belongs with, if there is one, and all the shards."""
        if entry in indexes or self._holds_index(folder, entry):
            shards = (indexes.get(entry) or self._shards_of(folder, entry)).values()
            return entry, sorted(shards) or self._named_after(folder, entry)
        if index := next((name for name, shards in indexes.items() if loosely(entry) in shards), None):
            return index, sorted(indexes[index].values())
        if self.shard_number.search(entry):
            unreadable = (
                name for name, shards in indexes.items() if not shards and self._words(name) == self._words(entry)
            )
            if index := next(unreadable, None):
                return index, self._named_after(folder, index)
        return None, numbered_parts(folder, entry)

    def _holds_index(self, folder: Folder, name: str) -> bool:
        return not name.endswith(self.suffixes) and self.is_index(source := folder.open(name), source.head(HEAD_BYTES))

    def _words(self, name: str) -> set[str]:
        """What the names of an index and of its shards have in common, wherever they put a variant such as fp16."""
        suffix = self.suffixes[0]
        differing = set(suffix.split(".")) ^ set(self.index_suffix.format(suffix).split("."))
        return set(self.shard_number.sub("", loosely(name)).split(".")) - differing

    def _named_after(self, folder: Folder, index: str) -> list[str]:
        """The shards of an unreadable index."""
        names = [
            name
            for name in folder.names()
            if self.shard_number.search(name) and self._words(name) == self._words(index)
        ]
        return sorted({*names, *(numbered_parts(folder, names[0]) if names else ())})


def whole_name(name: str) -> str:
    """Of a shard or an index, the name that the same weights have in a single file."""
    name = re.sub(r"(\.\w+)\.index(\.\w+)\.json$", r"\2\1", name)  # an index's variant, such as fp16, comes late
    return SHARD_NUMBER.sub("", name).removesuffix(INDEX_ENDING)


def index_name_of(whole: str) -> str:
    """The reverse of `whole_name`: the index of the shards that this file would be cut into."""
    match = _VARIANT.fullmatch(whole)
    return f"{match['stem']}{match['suffix']}.index.{match['variant']}.json" if match else whole + INDEX_ENDING


def without_variant(whole: str) -> str:
    return match["stem"] + match["suffix"] if (match := _VARIANT.fullmatch(whole)) else whole


def _series(name: str) -> tuple[str, str] | None:
    """What the shards of one save have in common: their names without their own numbers."""
    return (match["start"], match["end"]) if (match := _NUMBERED.fullmatch(name)) else None


def numbered_parts(folder: Folder, name: str) -> list[str]:
    """All the files that NAME-00002-of-00003.SUFFIX says there are, present or not. Any other name is alone."""
    if not (match := _NUMBERED.fullmatch(name)) or int(match["number"]) > int(match["count"]):
        return [name]
    parts = [f"{match['start']}{n:0{len(match['number'])}}{match['end']}" for n in range(int(match["count"]) + 1)]
    if not folder.has(parts[0]):
        return parts[1:]
    # Of the writers that count from 0, some give the last number and some the count.
    return parts if folder.has(parts[-1]) else parts[:-1]


def read_parts(folder: Folder, names: Sequence[str], read: Callable[[str], S], attempt: Attempts) -> dict[str, S]:
    """Those that can be read. All that is wrong with any goes to `attempt.damage`."""

    def read_genuine(name: str) -> S:
        genuine(folder.open(name))
        return read(name)

    folder.look_for(names)
    folder.expect(names)
    # One that is there under a slightly different name gets an error of its own, and by that a second look.
    alike = {re.sub(r"\.(gz|bz2|xz)$", "", loosely(name)) for name in folder.names()}
    missing = dict.fromkeys(name for name in names if loosely(name) not in alike and not folder.has(name))
    if missing:
        first, *others = missing
        cause = f"this part is missing{f', as well as {listed(others)}' if others else ''}. "
        advice = f"Copy or download all {len(names):,} parts into one folder."
        attempt.damage.append(UnreadableError(folder.path(first), cause + advice))
    parts = {name: part for name in names if name not in missing and (part := attempt(read_genuine, name))}
    attempt.damage += [error for part in parts.values() for error in part.damage]
    return parts


def joined_tensors(
    file: str, shards: Mapping[str, Shard], damage: list[UnreadableError], *, is_indexed: bool
) -> tuple[Any, ...]:
    """Each name once. Where no index says that the files are shards, a repeated name may be a tensor in slices."""
    tensors: dict[str, Tensor] = {}
    repeated = {t.name: 0 for shard in shards.values() for t in shard.tensors if tensors.setdefault(t.name, t) is not t}
    if repeated and is_indexed:
        damage.append(DamagedError(file, f"several shards hold {listed(repeated)}. They come from different saves."))
    elif repeated:
        damage.append(UnsupportedError.variant(file, f"tensors that are spread over shards, as {listed(repeated)} are"))
    return tuple(tensors.values())


def _read_index(source: Source) -> dict[str, Any]:
    index: dict[str, Any] = read_json(genuine(source))
    homes = _homes(index) if isinstance(index, dict) and isinstance(index.get("weight_map"), dict) else None
    if homes is None or not all(files and all(isinstance(f, str) for f in files) for files in homes.values()):
        raise DamagedError(source.name, 'this is no index of shards: it lacks a "weight_map" of file names.')
    for shard in {file for files in homes.values() for file in files}:
        if not stays_inside(shard):
            raise UnreadableError(source.name, f"the shard {shard!r} lies outside its folder, and is not read.")
    return index


def _homes(index: Mapping[str, Any]) -> dict[str, list[str]]:
    """Keras gives a list of shards, and the others one."""
    return {key: files if isinstance(files, list) else [files] for key, files in index["weight_map"].items()}


def _listed_shards(folder: Folder, index: str) -> dict[str, str]:
    with suppress(UnreadableError):
        files = {file for files in _homes(_read_index(folder.open(index))).values() for file in files}
        return {loosely(file): file for file in sorted(files)}
    return {}
