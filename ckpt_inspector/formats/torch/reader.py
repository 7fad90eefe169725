"""Recognises and reads a file, or an index with all its shards."""

from ...core import limits
from ...core.errors import DamagedError
from ...core.files import Confidence, Member
from ...core.folder import Folder
from ...core.format import HEAD_BYTES
from ...core.source import Source
from ...core.text import listed
from ...wire.shard_index import ShardedFiles
from ...wire.zip import is_zip
from .contents import TorchContents
from .legacy import is_legacy, is_legacy_tar, read_legacy, read_tar
from .tensors import Rows, TorchTensor
from .zipped import is_torch_zip, read_zipped

FILES = ShardedFiles(
    members=(Member("weights", ".bin", Confidence.LIKELY), Member("weights", ".pt"), Member("weights", ".pth")),
    other_names={Confidence.SURE: r"\.ckpt$|^pytorch_model.*\.bin$", Confidence.POSSIBLE: r"index\.json$"},
    usual_names=("pytorch_model.bin",),
    counts_steps=True,
)


def probe(source: Source, head: bytes) -> Confidence:
    is_ours = is_legacy(head) or is_legacy_tar(head) or is_torch_zip(source, head) or FILES.is_index(source, head)
    return Confidence.SURE if is_ours else Confidence.NO


def read(folder: Folder, entry: str, alone: bool = False) -> TorchContents:
    found = FILES.read(
        folder, entry, lambda name: _read_shard(name, folder.open(name)), alone, lambda rows: rows.compounds
    )
    absent = [TorchTensor(name=name, shape=None, dtype=None, shard=shard) for name, shard in found.absent.items()]
    return TorchContents(
        name=found.name,
        members=found.members,
        tensors=(*found.tensors, *absent),
        damage=found.damage,
        shards=found.shards,
        shard_set=found.shard_set,
    )


def _read_shard(name: str, source: Source) -> Rows:
    head = source.head(HEAD_BYTES)
    if not (is_zip(head) or is_legacy(head) or is_legacy_tar(head)):
        raise DamagedError(source.name, "it does not start as torch.save's files do. Copy or download it again.")
    file, damage = (read_zipped if is_zip(head) else read_legacy if is_legacy(head) else read_tar)(name, source)
    rows = Rows(file, damage)
    for tensor in rows.tensors:
        limits.RANK.check(len(tensor.shape or ()), source.name)
    short = {r.key for r in file.references if r.key not in file.storages or file.storages[r.key].size != r.nbytes}
    cut = [
        leaf.name for leaf, held in file.values.items() if held.is_cut or (held.storage and held.storage.key in short)
    ]
    if (cut or short) and not damage:
        cause = f"the storage of {listed(cut) or 'an object'} is missing, or has another size than the pickle says."
        rows.damage.append(DamagedError(source.name, f"{cause} Copy or download it again."))
    return rows
