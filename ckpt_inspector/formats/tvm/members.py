"""Recognises TVM's files, and works out which belong together."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePosixPath
from typing import Literal

from ...core.errors import UnreadableError
from ...core.files import Candidate, Confidence, Files, Member
from ...core.folder import Folder
from ...core.format import sniff
from ...core.source import Source
from ...wire.documents import decode, read_json
from .cache import read_index, twin_of
from .params import MAGIC

Kind = Literal["params", "graph", "ir", "cache"]

_SAMPLE_BYTES = 1 << 20
# An NNVM graph is laid out like MXNet's, which has none of these operators.
_NNVM_ONLY = r"conv2d|conv2d_transpose|dense|batch_norm|(?:global_)?(?:max|avg)_pool2d|leaky_relu|concatenate|matmul"
_MARKS: dict[Kind, re.Pattern[str]] = {
    "ir": re.compile(r'"(?:type_key|b64ndarrays|root_index)"\s*:'),
    "cache": re.compile(r'"dataPath"\s*:'),
    "graph": re.compile(rf'"tvm_op"|"dltype"\s*:|"op"\s*:\s*"(?:{_NNVM_ONLY})"\s*,\s*"name"'),
}
_SMALL_FOLDER = 32


def kind_of(source: Source, head: bytes) -> Kind | None:
    if head.startswith(MAGIC):
        return "params"
    if not decode(head).lstrip().startswith("{"):
        return None
    # What tells the kinds apart may come late in the file. The cut keeps to whole units of UTF-16 and UTF-32.
    tail = max(_SAMPLE_BYTES, (source.size - _SAMPLE_BYTES) // 4 * 4)
    for sample in (head, source.head(_SAMPLE_BYTES) + (source.read(tail) if tail < source.size else b"")):
        text = decode(sample)
        if kind := next((kind for kind, mark in _MARKS.items() if mark.search(text)), None):
            return kind
    return None


def probe(source: Source, head: bytes) -> Confidence:
    return Confidence.SURE if kind_of(source, head) else Confidence.NO


def by_stem(folder: Folder) -> dict[str, list[str]]:
    stems: dict[str, list[str]] = {}
    for name in folder.names():
        stems.setdefault(PurePosixPath(name).stem, []).append(name)
    return stems


def companion(folder: Folder, stems: dict[str, list[str]], entry: str, kind: Kind | None) -> str | None:
    """The graph of a .params, or the reverse: the file with the same stem, or else the only one in the folder."""
    wanted: Kind = "params" if kind == "graph" else "graph"
    namesakes = [name for name in stems.get(PurePosixPath(entry).stem, ()) if name != entry]
    for name in namesakes:
        if sniff(kind_of, folder, name) == wanted:
            return name
    for name in namesakes:
        if _is_unreadable(folder, name, wanted):
            return name
    names = list(islice((name for names in stems.values() for name in names if name != entry), _SMALL_FOLDER + 1))
    kinds = {name: sniff(kind_of, folder, name) for name in names} if len(names) <= _SMALL_FOLDER else {}
    others = [name for name, kind in kinds.items() if kind in ("graph", "params")]
    return others[0] if len(others) == 1 and kinds[others[0]] == wanted else None


def _is_unreadable(folder: Folder, name: str, wanted: Kind) -> bool:
    """A namesake counts though it is unrecognisable, unless it is some other, healthy JSON."""
    if not name.lower().endswith(FILES.endings("weights" if wanted == "params" else "graph")):
        return False
    try:
        return wanted == "params" or read_json(folder.open(name)) is None
    except UnreadableError:
        return True


def _shards(folder: Folder, index: str) -> list[str]:
    try:
        return [shard["dataPath"] for shard in read_index(folder.open(index))["records"]]
    except UnreadableError:
        return []


class _TVMFiles(Files):
    def find(self, folder: Folder, recognised: Sequence[str]) -> list[Candidate]:
        candidates: dict[frozenset[str], Candidate] = {}
        stems = by_stem(folder)
        for name in sorted(recognised, key=len):  # tensor-cache.json before its -b16 twin
            members = [name]
            match sniff(kind_of, folder, name):
                case "params" | "graph" as kind:
                    members += filter(None, [companion(folder, stems, name, kind)])
                case "cache":
                    members += [twin_of(name), *_shards(folder, name)]
            stem = PurePosixPath(name).stem
            candidates.setdefault(frozenset(members), Candidate(name, tuple(members), stem, stem))
        return list(candidates.values())


FILES = _TVMFiles(
    members=(Member("weights", ".params"), Member("graph", ".json", Confidence.NO)),
    other_names={Confidence.POSSIBLE: r"(cache|graph)\.json$"},
    usual_names=("tensor-cache.json", "ndarray-cache.json"),
)
