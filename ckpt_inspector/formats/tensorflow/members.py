"""Recognises TensorFlow's and TensorLayer's files, and works out which belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...core.errors import UnreadableError
from ...core.files import Candidate, Confidence, Files, Member
from ...core.folder import Folder, is_clutter, loosely
from ...core.format import sniff
from ...core.source import Source
from ...wire.npy import MAGIC as NPY_MAGIC
from ...wire.sorted_table import is_table
from ...wire.zip import first_member_name, is_empty_zip
from .arrays.hdf5 import lists_layers
from .bundles.state_file import STATE_NAME, STEP, StateFile, base_name, is_state_file, read_state, series
from .graphs.graph_file import SAVED_MODEL_NAMES, recognise

Kind = Literal["table", "data", "npz", "hdf5", "state", "GraphDef", "MetaGraphDef", "SavedModel"]
StoreKind = Literal["bundle", "v1", "npz", "hdf5"]

# What TensorFlow, Keras and TensorFlow Hub put into a SavedModel, besides its graph and its variables.
_SAVED_MODEL_FILES = ("fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb")
_SAVED_MODEL_FOLDERS = ("assets", "assets.extra", "debug")
_USUAL_BELOW = ("assets.extra/tf_serving_warmup_requests", "debug/saved_model_debug_info.pb")
_DATA_SUFFIX = re.compile(r"\.data-\d{5,}-of-\d{5,}$", re.IGNORECASE)
_SUFFIX = re.compile(rf"{_DATA_SUFFIX.pattern}|\.(index|meta|npz)$|-\d{{5}}-of-\d{{5}}$", re.IGNORECASE)


@dataclass(frozen=True)
class Group:
    """The members of one checkpoint. A bundle's reader finds its own shards from `store`, which is its index."""

    prefix: str
    store_kind: StoreKind | None = None
    store: str | None = None
    graph: str | None = None
    state: str | None = None
    extras: tuple[str, ...] = ()
    strays: tuple[str, ...] = ()  # in a SavedModel's folder, and no part of it


def kind_of(source: Source, head: bytes) -> Kind | None:
    if _DATA_SUFFIX.search(source.name):  # bare values, which could start with anything
        return "data"
    if first_member_name(head).endswith(b".npy") or (is_empty_zip(head) and source.name.lower().endswith(".npz")):
        return "npz"
    if head.startswith(NPY_MAGIC) and b"'|O'" in head[:128]:  # a pickle, which is read as a member of an npz is
        return "npz"
    if is_table(source):
        return "table"
    if is_state_file(head):
        return "state"
    if lists_layers(source, head):
        return "hdf5"
    if found := recognise(head):
        return found[0]
    return "SavedModel" if source.name.lower().endswith(SAVED_MODEL_NAMES) and head.startswith(b"\x12") else None


def probe(source: Source, head: bytes) -> Confidence:
    kind = kind_of(source, head)
    return Confidence.NO if kind is None else Confidence.LIKELY if kind in ("npz", "hdf5") else Confidence.SURE


def _saved_model_in(folder: Folder) -> str | None:
    return next((name for name in SAVED_MODEL_NAMES if folder.has(name)), None)


class Siblings:
    """The files of one folder, by prefix."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._names = {loosely(name): name for name in folder.names()} | {name: name for name in folder.names()}

    def group(self, entry: str) -> Group:
        kind = self._kind(entry)
        if kind == "SavedModel" or entry.rpartition("/")[2].lower() in SAVED_MODEL_NAMES:
            return self._saved_model(entry)
        if kind == "GraphDef":
            return Group(entry, graph=entry)
        if kind == "hdf5":
            return Group(entry, "hdf5", entry)
        prefix = self._current_prefix(entry) if kind == "state" else _SUFFIX.sub("", entry)
        graph = entry if kind == "MetaGraphDef" else self._named(f"{prefix}.meta") or self._named(f"{entry}.meta")
        store_kind, store = ("npz", entry) if kind == "npz" else self._store(prefix)
        if store is None and kind == "data":
            store_kind, store = "bundle", f"{prefix}.index"
        has_state = kind == "state" or (store_kind in ("bundle", "v1") and self._concerns(prefix))
        state = (entry if kind == "state" else STATE_NAME) if has_state else None
        return Group(prefix, store_kind, store, graph, state)

    def files_of(self, group: Group) -> tuple[str, ...]:
        shards = self._by_prefix.get(group.prefix, []) if group.store_kind in ("bundle", "v1") else []
        return tuple(filter(None, [group.store, group.graph, group.state, *group.extras, *shards]))

    @cached_property
    def state(self) -> StateFile | None:
        try:
            return read_state(STATE_NAME, self._folder.open(STATE_NAME)) if self._kind(STATE_NAME) == "state" else None
        except UnreadableError:
            return None

    @cached_property
    def prefixes(self) -> list[str]:
        """Of Saver checkpoints, oldest first: by the state file as far as it lists them, and otherwise by step."""
        listed, current = (self.state.positions, base_name(self.state.current)) if self.state else ({}, None)
        found = [p for p in self._by_prefix if self._named(f"{p}.index") or self._store(p)[0] in ("bundle", "v1")]
        return sorted(found, key=lambda p: (p == current, listed.get(p, -1), _step(p), p))

    @cached_property
    def _by_prefix(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for name in sorted(set(self._names.values())):
            groups.setdefault(_SUFFIX.sub("", name), []).append(name)
        return groups

    def _store(self, prefix: str) -> tuple[StoreKind | None, str | None]:
        if index := self._named(f"{prefix}.index"):
            return "bundle", index
        names = list(dict.fromkeys(filter(None, [*self._by_prefix.get(prefix, []), self._named(prefix)])))
        if any(_DATA_SUFFIX.search(name) for name in names):
            return "bundle", f"{prefix}.index"
        for name in names:
            if name.lower().endswith(".npz"):
                return "npz", name
            # A V1 file that is cut short has lost its mark, but its .meta still speaks for it.
            is_marked = self._kind(name) == "table"
            if is_marked or (name == prefix and self._named(f"{prefix}.meta") and self._kind(name) is None):
                return "v1", name
        return None, None

    def _current_prefix(self, state: str) -> str:
        if not self.prefixes:
            path = read_state(state, self._folder.open(state)).current
            cause = (
                f"this is only the list of a run's checkpoints. It names {path}, whose files are not in this folder."
            )
            raise UnreadableError(self._folder.path(state), cause)
        return self.prefixes[-1]

    def _concerns(self, prefix: str) -> bool:
        """Whether the state file is about this checkpoint, and not about another one that is here."""
        if self.state is None:
            return self._folder.has(STATE_NAME) and prefix != STATE_NAME
        return series(prefix) in self.state.runs or not self._state_names_one_here

    @cached_property
    def _state_names_one_here(self) -> bool:
        return self.state is not None and any(prefix in self.state.positions for prefix in self.prefixes)

    def _saved_model(self, entry: str) -> Group:
        home = entry.rpartition("/")[0]
        inside = f"{home}/" if home else ""
        stored = self._folder.names(f"{inside}variables")
        extras = [inside + name for name in _SAVED_MODEL_FILES if self._folder.has(inside + name)]
        extras += [name for below in _SAVED_MODEL_FOLDERS for name in self._folder.walk(inside + below)]
        known = (entry.removeprefix(inside), "variables", *_SAVED_MODEL_FILES, *_SAVED_MODEL_FOLDERS)
        beside = [name for name in (*self._folder.names(home), *self._folder.subfolders(home)) if name not in known]
        beside += [f"variables/{name}" for name in stored if _SUFFIX.sub("", name) != "variables"]
        strays = tuple(inside + name for name in beside if not is_clutter(name.rpartition("/")[2]))
        if not any(_SUFFIX.sub("", name) == "variables" for name in stored):
            return Group(home, graph=entry, extras=tuple(extras), strays=strays)
        return Group(home, "bundle", f"{inside}variables/variables.index", entry, None, tuple(extras), strays)

    def _named(self, name: str) -> str | None:
        return self._names.get(name) or self._names.get(loosely(name))

    def _kind(self, name: str) -> Kind | None:
        return sniff(kind_of, self._folder, name)


def _step(prefix: str) -> int:
    return int(step[1]) if (step := STEP.search(prefix)) else -1


class _TensorFlowFiles(Files):
    """A prefix has an index and shards, and the state file puts prefixes in order."""

    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        siblings = Siblings(folder)
        order = {prefix: position for position, prefix in enumerate(siblings.prefixes)}
        listed = siblings.state.positions if siblings.state else {}
        readable = set(recognised)
        candidates: dict[tuple[str | None, str | None], Candidate] = {}
        for name in recognised:
            if name == STATE_NAME:
                continue
            group = siblings.group(name)
            candidate = Candidate(
                entry=group.store if group.store and group.store in readable else name,
                members=siblings.files_of(group),
                prefix=group.prefix,
                # All that a state file lists is one run, whatever the names.
                series=series(siblings.prefixes[-1] if group.prefix in listed and order else group.prefix),
                may_be_data=(group.store_kind == "npz" and not group.graph) or (group.store is None and bool(order)),
            )
            candidates.setdefault((group.store, group.graph), candidate)
        return sorted(candidates.values(), key=lambda c: (order.get(c.prefix, -1), _step(c.prefix), c.entry))

    def ask_for_companions(self, folder: Folder, entry: str) -> None:
        folder, entry = self.root(folder, entry)
        home, _, name = entry.rpartition("/")
        if name.lower() in SAVED_MODEL_NAMES:
            usual = (f"{home}/{name}".lstrip("/") for name in ("variables/variables.index", *_USUAL_BELOW))
            folder.look_for(usual)
            return
        state = Siblings(folder).state if entry == STATE_NAME else None
        prefix = base_name(state.current) if state else _SUFFIX.sub("", entry)
        folder.look_for([prefix, *(prefix + member.ending for member in self.members), f"{entry}.meta", STATE_NAME])

    def root(self, folder: Folder, entry: str) -> tuple[Folder, str]:
        """A SavedModel is a folder, and keeps its name in an export, so its members are named from one level up."""
        outer = folder.outer()
        if outer and outer[1] == "variables" and _SUFFIX.sub("", entry) == "variables" and _saved_model_in(outer[0]):
            folder, entry = outer[0], _saved_model_in(outer[0]) or entry
        if entry.lower() in SAVED_MODEL_NAMES and (outer := folder.outer()):
            return outer[0], f"{outer[1]}/{entry}"
        return folder, entry


FILES = _TensorFlowFiles(
    members=(
        Member("index", ".index", Confidence.LIKELY),
        Member("graph", ".meta", Confidence.LIKELY),
        Member("weights", ".npz"),
    ),
    other_names={
        Confidence.SURE: r"\.ckpt$|\.ckpt(-\d+)?\.(index|meta)$|^saved_model\.pb$",
        Confidence.LIKELY: r"\.pb$",
        Confidence.POSSIBLE: rf"\.pbtxt$|^{STATE_NAME}$",
    },
    usual_names=(STATE_NAME, *SAVED_MODEL_NAMES),
    unscanned=(".npy",),
    run_list=STATE_NAME,
    part_mark=r"\.data(?=-\d{5,}-of-\d{5,})|\.index$",
)
