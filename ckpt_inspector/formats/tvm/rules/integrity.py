"""Tensors whose values are lost, short or altered."""

import hashlib
from collections.abc import Iterator

from ....core import progress
from ....core.contents import Contents
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ....rules import fill_missing
from ..blob import BlobTensor
from ..cache import CacheContents
from ..ir import LOST, IRContents

_BAD_TENSOR = Symptom(
    r"Invalid DLTensor file format", "Check failed: (strm->Read(&header)) is false: Invalid DLTensor file format"
)


def _described(tensor: BlobTensor) -> str:
    known = " ".join(str(fact) for fact in (tensor.dtype, tensor.shape) if fact is not None)
    place = tensor.locate() if tensor.locate and tensor.name.isdecimal() else tensor.name
    return f"{place} ({known})" if known else place


@check(
    "lost-payload",
    "Before 0.9, save_json wrote an NDArray that no Relay constant held as a node with no data.",
    _BAD_TENSOR,
)
def _detect_lost(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if isinstance(contents, IRContents) and (lost := contents.lost):
        message = (
            f"{contents.name} has lost the values of {counted(len(lost), 'tensor')}: "
            f"{listed(map(_described, lost), 8)}. Before 0.9, TVM wrote such a node without its data and said "
            "nothing. The values are not in the file."
        )
        yield Finding(
            "lost-payload", "error", message, tuple(tensor.name for tensor in lost), (fill_missing.propose(),)
        )


@check("short-payload", "A tensor has fewer bytes than its shape and type need.", _BAD_TENSOR)
def _detect_short(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    short = [tensor for tensor in contents.tensors if not tensor.stored and tensor.mechanism != LOST]
    if not short or contents.damage:
        return
    details = [
        f"{t.name} has {t.blob.body.size:,} of {max(t.blob.needed, t.blob.nbytes):,} bytes"
        if t.blob
        else f"{t.name} is unreadable"
        for t in short
    ]
    message = f"{contents.name} holds too little of {counted(len(short), 'tensor')}: {listed(details)}."
    if any(tensor.blob and tensor.blob.lanes > 1 for tensor in short):
        message += " TVM ignores lanes when it saves a vector type, and loads the part that it saved without complaint."
    yield Finding("short-payload", "error", message, tuple(tensor.name for tensor in short), (fill_missing.propose(),))


@check("altered-shard", "A shard of a tensor cache must match the MD5 sum in the index.", reads_values=True)
def _detect_altered(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not isinstance(contents, CacheContents) or contents.damage:
        return
    altered = []
    with progress.task("Checking the shards", sum(source.size for source in contents.shards.values())):
        for shard in (shard for shard in contents.indexes[contents.name]["records"] if "md5sum" in shard):
            digest = hashlib.md5(usedforsecurity=False)
            for chunk in contents.shards[shard["dataPath"]].chunks():
                digest.update(chunk)
                progress.advance(len(chunk))
            if digest.hexdigest() != shard["md5sum"]:
                altered.append(shard)
    for shard in altered:
        message = f"{shard['dataPath']} does not match its MD5 sum in {contents.name}. Copy or download it again."
        yield Finding("altered-shard", "error", message, tuple(record["name"] for record in shard["records"]))


DAMAGE_SYMPTOMS = (
    _BAD_TENSOR,
    Symptom(
        r"Invalid parameters file format",
        "Check failed: header == kTVMNDArrayListMagic: Invalid parameters file format",
        means_other_format=True,
    ),
    Symptom(
        r"bitmask == 1 \| 2 \| 4 \| 8",
        "Check failed: bitmask == 1 | 2 | 4 | 8 (0 vs. 15) : invalid format",
        means_other_format=True,
    ),
)
