"""Recognises and reads a file, or an index with all its shards."""

import re

from ...core.files import Confidence, Member
from ...core.folder import Folder
from ...core.source import Source
from ...wire.shard_index import ShardedFiles
from .contents import SafetensorsContents
from .shard import ShardTensor, read_shard

FILES = ShardedFiles(
    members=(Member("weights", ".safetensors"), Member("index", ".safetensors.index.json")),
    usual_names=("model.safetensors", "model.safetensors.index.json"),
    wins_over={  # in Hugging Face's libraries
        "model.safetensors": "pytorch_model.bin",
        "adapter_model.safetensors": "adapter_model.bin",
        "diffusion_pytorch_model.safetensors": "diffusion_pytorch_model.bin",
    },
)


def probe(source: Source, head: bytes) -> Confidence:
    # A header of under 4 GiB, which is a JSON object.
    is_shard = re.match(rb'.{4}\0{4}\s*\{\s*["}]', head, re.DOTALL)
    return Confidence.SURE if is_shard or FILES.is_index(source, head) else Confidence.NO


def read(folder: Folder, entry: str, alone: bool = False) -> SafetensorsContents:
    found = FILES.read(folder, entry, lambda name: read_shard(name, folder.open(name)), alone)
    absent = [ShardTensor(name=name, shape=None, dtype=None, shard=shard) for name, shard in found.absent.items()]
    return SafetensorsContents(
        name=found.name,
        members=found.members,
        tensors=(*found.tensors, *absent) if absent else found.tensors,
        damage=found.damage,
        shards={name: shard.metadata for name, shard in found.shards.items()},
        shard_set=found.shard_set,
        flaws={name: shard.flaws for name, shard in found.shards.items() if shard.flaws},
        header_bytes={name: shard.header_bytes for name, shard in found.shards.items()},
    )
