"""What file names suggest, for where content cannot tell, or would cost a request for each file."""

import re
from collections.abc import Sequence

ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
COMPRESSED = re.compile(r"(?<=.)(?<!\.tar)\.(gz|bz2|xz)$", re.IGNORECASE)

GRAPH = re.compile(r"(?<!\.index)\.(json|meta)$", re.IGNORECASE)
NOTES = re.compile(r"(readme|licen[cs]e|notice)[^/]*|[^/]*\.md", re.IGNORECASE)
SHARD = re.compile(r"(\.data)?-\d{5,}-of-\d{5,}")
PREFERRED = {  # by Hugging Face's libraries, where a folder has both
    "pytorch_model.bin": "model.safetensors",
    "adapter_model.bin": "adapter_model.safetensors",
    "diffusion_pytorch_model.bin": "diffusion_pytorch_model.safetensors",
}
RUN_LIST = "checkpoint"  # names the checkpoints of a TensorFlow run, which load without it

FEW = 32  # so many files are all identified by their content, as on a disk

# Asked for where the server lists nothing.
PREFIX_ENDINGS = (
    *(".params", "-symbol.json", ".index", ".meta", ".npz", ".json", ".safetensors", ".safetensors.index.json"),
    *(".pt", ".pth", ".bin", ".onnx", ".h5", ".keras", ".gguf"),
)
USUAL_NAMES = (
    "checkpoint",
    *("saved_model.pb", "saved_model.pbtxt", "model-symbol.json", "tensor-cache.json", "ndarray-cache.json"),
    *("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "model.onnx", "model.tar.gz"),
)

LIKELY = re.compile(
    r"(\.(params?|nd|states|index|meta|pb|pbtxt|ckpt|npz|safetensors|pth?|bin|onnx|h5|hdf5|keras|gguf)"
    r"|(symbol|index|cache|graph)\.json|^checkpoint)$",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"(\d{1,18})(?:-of-\d+)?(?=\D*$)")
_LATEST = 2  # of a numbered series: more than one, so that two checkpoints are never taken for one


def stem(name: str) -> str:
    """What the members of a checkpoint, and the checkpoints of a run, have in common at the start of their names."""
    return re.sub(r"([-_=.]?\d+|[-_.]symbol)$", "", name.partition(".")[0]) or name.partition(".")[0]


def unsharded(name: str) -> str:
    """Of a shard or an index, the name that the same weights have in a single file."""
    name = re.sub(r"(\.\w+)\.index(\.\w+)\.json$", r"\2\1", name)  # model.safetensors.index.fp16.json
    return SHARD.sub("", name).removesuffix(".index.json").removesuffix(".index")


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
    return latest if len(latest) <= FEW else [name for name in latest if LIKELY.search(name)]
