"""What a verdict on a safetensors file rests on."""

from ...core.coverage import Coverage
from ...core.target import Framework
from .contents import SafetensorsContents

_TORCH = (
    "Only what the safetensors library demands was checked, and not whether {} has each of the types. Load it with "
    "safetensors.torch.load_file, since torch.load of 2.6 and earlier does not read the format."
)

COVERAGE: tuple[Coverage[SafetensorsContents], ...] = (
    Coverage(
        Framework("safetensors", "safetensors"),
        "`safetensors.safe_open` of every shard: the header's size, JSON, metadata and types, each tensor's offsets, "
        "and that the shards hold all that their index lists.",
        gaps=lambda contents, target: (),
    ),
    Coverage(
        Framework("torch", "PyTorch", ("1.5", "2.5", "2.6")),
        "`safetensors.torch.load_file`. Which types a release of PyTorch has is not checked.",
        lambda contents: (),
        lambda contents, target: [_TORCH.format(target)],
    ),
)
