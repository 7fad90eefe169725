"""Recognises safetensors files and their indexes."""

import re

from ...core.files import Confidence, Member
from ...core.source import Source
from ...wire.shard_index import ShardedFiles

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
