"""What file names suggest, for where content cannot tell, or would cost a request for each file.

All that is particular to a format comes from the `Files` that it declares.
"""

import re
from collections.abc import Sequence

from ..core.files import Confidence, FileRole
from ..registry import FORMATS
from ..wire.shard_index import whole_name

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
COMPRESSED = re.compile(r"(?<=.)(?<!\.tar)\.(gz|bz2|xz)$", re.IGNORECASE)
FEW = 32  # so many files are all identified by their content, as on a disk

_FILES = [format.files for format in FORMATS]
_MEMBERS = [member for files in _FILES for member in files.members]

USUAL_NAMES = (*(name for files in _FILES for name in files.usual_names), "model.tar.gz")
VAGUE_SUFFIXES = (".ckpt", ".pkl", ".model", ".weights")  # which checkpoints of any format are given
SUFFIXES = {*VAGUE_SUFFIXES, ".pb", ".npy", ".hdf5", *("." + member.ending.rpartition(".")[2] for member in _MEMBERS)}
RUN_LISTS = {files.run_list for files in _FILES if files.run_list}
LOSES_TO = {loser: winner for files in _FILES for winner, loser in files.wins_over.items()}

_NAMES = [
    *((member.by_name, re.compile(re.escape(member.ending) + "$", re.IGNORECASE)) for member in _MEMBERS),
    *((says, re.compile(pattern, re.IGNORECASE)) for files in _FILES for says, pattern in files.other_names.items()),
]
_WORDS = "|".join(re.escape(word) for member in _MEMBERS if (word := member.ending.partition(".")[0].lstrip("-_")))
_AFTER_STEM = re.compile(rf"([-_=.]?\d+|[-_.]({_WORDS}))$")  # a step, or the word that an ending starts with
_COUNTER = re.compile(r"(\d{1,18})(?:-of-\d+)?(?=\D*$)")
_LATEST = 2  # of a numbered series: more than one, so that two checkpoints are never taken for one


def confidence(name: str) -> Confidence:
    """That a file is a checkpoint's, by its name alone."""
    return max((says for says, pattern in _NAMES if pattern.search(name)), default=Confidence.NO)


def is_compressed_entry(name: str) -> bool:
    """Whether it is the compressed form of a file that a framework looks for by name."""
    plain = COMPRESSED.sub("", name)
    return plain != name and plain in USUAL_NAMES and confidence(plain) == Confidence.SURE


def endings(*roles: FileRole) -> tuple[str, ...]:
    return tuple(ending for files in _FILES for ending in files.endings(*roles))


def is_graph(name: str) -> bool:
    return name.lower().endswith(endings("graph")) and unsharded(name) == name  # an index may end as a graph does


def stem(name: str) -> str:
    """What the members of a checkpoint, and the checkpoints of a run, have in common at the start of their names."""
    return _AFTER_STEM.sub("", name.partition(".")[0]) or name.partition(".")[0]


def unsharded(name: str) -> str:
    """Of a shard or an index, the name that the same weights have in a single file."""
    for files in _FILES:
        name = re.sub(files.part_mark, "", name) if files.part_mark else name
    return whole_name(name)


def shortlist(names: Sequence[str]) -> list[str]:
    """The files worth a request among many: the last of each numbered series and, of too many still, the likely."""
    if len(names) <= FEW:
        return list(names)
    series: dict[tuple[str, ...], list[tuple[int, str]]] = {}
    for name in names:
        base, dot, suffix = name.rpartition(".")
        if not (dot and suffix[:1].isalpha() and suffix.isalnum()):  # the digit of .h5 counts nothing
            base, suffix = name, ""
        counter = _COUNTER.search(base)
        pattern = (base[: counter.start()], base[counter.end() :], suffix) if counter else (name,)
        series.setdefault(pattern, []).append((int(counter[1]) if counter else 0, name))
    latest = sorted(name for members in series.values() for _, name in sorted(members)[-_LATEST:])
    return latest if len(latest) <= FEW else [name for name in latest if confidence(name)]
