"""Tensors whose bytes do not match their checksum, and what TensorFlow says of a damaged file."""

from collections.abc import Iterator
from pathlib import PurePath

from ....core import progress
from ....core.errors import UnreadableError
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.tensor import Tensor
from ....rules.drop import drop_fix
from ..bundles.bundle_data import Packed
from ..bundles.bundle_store import BundleTensor
from ..contents import TFContents


@check(
    "checksum-mismatch",
    "A tensor's bytes changed after they were saved, so TensorFlow refuses to restore it.",
    Symptom(
        r"[Cc]hecksum does not match",
        "DataLossError: Checksum does not match: stored 1497157360 vs. calculated on the restored bytes 8214",
    ),
    reads_values=True,
)
def detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    tensors = [tensor for tensor in contents.tensors if isinstance(tensor, BundleTensor) and tensor.stored]
    findings = []
    with progress.task("Verifying checksums", sum(tensor.dense_nbytes for tensor in tensors)):
        for tensor in tensors:
            try:
                for piece in [piece for _, piece in tensor.partition.pieces] if tensor.partition else [tensor]:
                    _verify(piece)
            except UnreadableError as error:
                note = "Its values are lost. `fill-missing` can then take them from another checkpoint."
                drop = drop_fix.propose("Drop the damaged tensor", note, names=[tensor.name])
                message = f"{PurePath(error.file).name}: {error.cause}"
                findings.append(Finding("checksum-mismatch", "error", message, (tensor.name,), (drop,)))
    return iter(findings)


def _verify(tensor: Tensor) -> None:
    data = tensor.dense()
    if isinstance(data, Packed):
        data.verify()
        progress.advance(data.size)
    else:
        for chunk in data.chunks():  # which check themselves
            progress.advance(len(chunk))


DAMAGE_SYMPTOMS = (
    Symptom(r"Read (less|fewer) bytes than requested", "OutOfRangeError: Read less bytes than requested"),
    Symptom(
        r"\.data-\d{5}-of-\d{5}(; No such file| : The system cannot find)",
        "NotFoundError: model.ckpt.data-00000-of-00001; No such file or directory",
    ),
    Symptom(r"too short to be an sstable", "DataLossError: file is too short to be an sstable"),
    Symptom(r"not an sstable \(bad magic number\)", "DataLossError: not an sstable (bad magic number)"),
    Symptom(r"block checksum mismatch", "DataLossError: block checksum mismatch"),
)
