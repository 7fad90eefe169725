"""Recognises MXNet's files, and works out which belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...core.errors import UnreadableError
from ...core.files import Candidate, Confidence, Files, Member
from ...core.folder import Folder
from ...core.format import sniff
from ...core.source import Source
from ...wire import npy
from ...wire.documents import decode
from ...wire.zip import first_member_name
from .containers import read_params
from .params import LIST_MAGIC
from .symbol_json import read_symbol

Kind = Literal["symbol", "params", "states"]

_SMALL_FOLDER = 32
_LAST_EPOCH = 9999
_NAME = re.compile(
    r"(?P<prefix>.*?)(?:(?P<symbol>(?:^|[-_.])symbol)|-(?P<epoch>\d{1,12}))?(?P<copy> ?\(\d+\))?"
    r"(?:\.(?P<suffix>json|params?|states|nd))?",
    re.IGNORECASE | re.DOTALL,
)
_PICKLED_DICT = re.compile(rb"\x80[\x02-\x05](?:\x95.{8})?}|\(?\(dp", re.DOTALL)
_SUFFIXES: dict[str, Kind] = {"json": "symbol", "params": "params", "param": "params", "states": "states"}


@dataclass(frozen=True)
class FileName:
    """A file name taken apart. `copy` is the ` (1)` that a browser adds."""

    name: str
    kind: Kind | None
    prefix: str
    epoch: int | None
    copy: str
    is_conventional: bool  # named just as MXNet would, so it counts even when its content is unrecognisable

    @classmethod
    def named(cls, name: str, kind: Kind | None = None) -> "FileName":
        parts = _NAME.fullmatch(name)
        assert parts, "every part of the pattern is optional"
        kind = kind or _SUFFIXES.get((parts["suffix"] or "").lower()) or ("symbol" if parts["symbol"] else None)
        is_conventional = bool(parts["suffix"]) and (kind != "symbol" or bool(parts["symbol"]))
        epoch = int(parts["epoch"]) if parts["epoch"] else None
        return cls(name, kind, parts["prefix"], epoch, (parts["copy"] or "").strip(), is_conventional)


def states_name(params_name: str) -> str:
    """The name under which states are found beside these weights."""
    return re.sub(r"\.(params?|nd)$", "", params_name, flags=re.IGNORECASE) + ".states"


def kind_of(source: Source, head: bytes) -> Kind | None:
    if head.startswith((LIST_MAGIC, npy.MAGIC)) or first_member_name(head).endswith(b".npy"):
        return "params"
    if head.startswith((b"\x80", b"(")) and re.search(rb"mxnet\.(ndarray|optimizer)", head):
        return "states"
    text = decode(head).lstrip()
    if text.startswith("{") and ('"arg_nodes"' in text or ('"nodes"' in text and '"op"' in text)):
        return "symbol"
    return None


def probe(source: Source, head: bytes) -> Confidence:
    kind = kind_of(source, head)
    if head.startswith(npy.MAGIC) and b"'|O'" in head.partition(b"\n")[0]:  # pickled objects, which MXNet cannot read
        return Confidence.NO
    if member := first_member_name(head):  # any npz could be MXNet's; its tags, sparse parts or name say that it is
        is_marked = member.startswith((b"arg:", b"aux:")) or FileName.named(source.name).kind == "params"
        is_sparse = member.endswith(b"/data.npy") and b"/indices.npy" in head
        return Confidence.NO if kind is None else Confidence.SURE if is_marked or is_sparse else Confidence.POSSIBLE
    if kind is None and FileName.named(source.name).kind == "states" and _PICKLED_DICT.match(head):
        return Confidence.POSSIBLE  # states that are all None name no class
    return Confidence.NO if kind is None else Confidence.LIKELY if kind == "symbol" else Confidence.SURE


class Siblings:
    """The files of one folder, by prefix."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._by_prefix: dict[str, list[FileName]] = {}
        self._by_epoch: dict[tuple[str, int | None], list[FileName]] = {}
        for name in folder.names():
            member = FileName.named(name)
            self._by_prefix.setdefault(member.prefix, []).append(member)
            self._by_epoch.setdefault((member.prefix, member.epoch), []).append(member)

    def group(self, entry: str) -> dict[Kind, FileName]:
        """The checkpoint that `entry` belongs to. A graph takes the last epoch of its prefix."""
        first = FileName.named(entry, sniff(kind_of, self._folder, entry))
        group = {first.kind or "params": first}
        kinds: tuple[Kind, ...] = ("params", "symbol", "states")
        for kind in kinds:
            if kind not in group and (member := self._companion(kind, group.get("params", first))):
                group[kind] = member
        if ("symbol" in group) != ("params" in group) and self._odd_couple and entry in self._odd_couple:
            symbol, params = self._odd_couple
            group |= {"symbol": FileName.named(symbol, "symbol"), "params": FileName.named(params, "params")}
        return group

    @cached_property
    def _odd_couple(self) -> tuple[str, str] | None:
        """A folder's only graph and only weights, such as symbol.json and params, if they share a parameter."""
        names = [member.name for members in self._by_prefix.values() for member in members]
        kinds = {name: sniff(kind_of, self._folder, name) for name in names} if len(names) <= _SMALL_FOLDER else {}
        symbols, params = ([name for name in kinds if kinds[name] == kind] for kind in ("symbol", "params"))
        if len(symbols) != 1 or len(params) != 1:
            return None
        try:
            variables = {node.name for node in read_symbol(self._folder.open(symbols[0])).nodes}
            arrays = read_params(params[0], self._folder.open(params[0])).arrays
        except UnreadableError:
            return None
        return (symbols[0], params[0]) if any(array.name in variables for array in arrays) else None

    def _companion(self, kind: Kind, anchor: FileName) -> FileName | None:
        members = self._by_epoch.get((anchor.prefix, anchor.epoch), [])
        if anchor.kind == "symbol" and anchor.epoch is None:  # not so a graph called resnet-50.json
            members = self._by_prefix.get(anchor.prefix, [])
        elif kind == "symbol" and anchor.epoch is not None:
            numbered = self._by_prefix.get(f"{anchor.prefix}-{anchor.epoch}", [])  # resnet-50-symbol.json
            members = [*members, *self._by_epoch.get((anchor.prefix, None), []), *numbered]
        ranked = sorted(members, key=lambda m: (m.epoch or 0, m.copy == anchor.copy, m.is_conventional), reverse=True)
        for member in ranked:
            if member.name != anchor.name and member.kind in (kind, None):
                content = sniff(kind_of, self._folder, member.name)
                if content == kind or (content is None and member.kind == kind and member.is_conventional):
                    return member
        return None


def _last_epoch(folder: Folder, prefix: str) -> str | None:
    """Asks for later epochs until there is none. Runs are often saved at every fifth or tenth."""
    found, epochs = None, {0, 1, 5, 10}
    while True:
        names = {epoch: f"{prefix}-{epoch:04}.params" for epoch in epochs if epoch <= _LAST_EPOCH}
        folder.look_for(names.values())
        last = max((epoch for epoch, name in names.items() if folder.has(name)), default=None)
        if last is None:
            return found
        found, epochs = names[last], {last + 1, last + 5 - last % 5, last + 10 - last % 10}
        if sniff(kind_of, folder, found) is None:  # some servers answer every name with a page
            return found


class _MXNetFiles(Files):
    """The epochs of a run share one graph."""

    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        siblings = Siblings(folder)
        groups, readable = {}, set(recognised)
        for name in recognised:
            group = siblings.group(name)
            main = group.get("params") or group.get("symbol") or group["states"]
            entry = main.name if main.name in readable else name
            groups[main] = Candidate(
                entry=entry,
                members=tuple(member.name for member in group.values()),
                prefix=main.name.rpartition(".")[0] or main.name,
                series=group.get("symbol", main).prefix,
                may_be_data=len(group) == 1 and main.name.lower().endswith((".npy", ".npz")),
            )
        return [groups[main] for main in sorted(groups, key=lambda main: (main.epoch or 0, main.name))]

    def companion_name(self, name: str, weights: str) -> str | None:
        kind = FileName.named(name).kind
        return {"symbol": f"{FileName.named(weights).prefix}-symbol.json", "states": states_name(weights)}.get(
            kind or ""
        )

    def ask_for_companions(self, folder: Folder, entry: str) -> None:
        member = FileName.named(entry)
        prefix, stem = member.prefix, entry.rpartition(".")[0] or entry
        if member.kind == "symbol":
            folder.look_for([f"{prefix}.params"])
            weights = _last_epoch(folder, prefix) or f"{prefix}.params"
            caveat = (
                "weights are found only from the first epochs on. To open others, give the URL of their .params file."
            )
            folder.look_for([states_name(weights)], "" if folder.has(weights) else caveat)
        else:
            folder.look_for([f"{prefix}-symbol.json", f"{stem}-symbol.json", f"{stem}.params", states_name(entry)])


FILES = _MXNetFiles(
    members=(Member("weights", ".params"), Member("graph", "-symbol.json"), Member("state", ".states")),
    other_names={Confidence.POSSIBLE: r"(\.param|\.nd|symbol\.json)$"},
    usual_names=("model-symbol.json",),
    unscanned=(".npy",),
)
