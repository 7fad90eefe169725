"""How long it takes to refuse a file that is just past each limit, at its default. The figures are processor time."""

import gzip
import pickle
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ckpt_inspector.core import limits
from ckpt_inspector.wire.protobuf import varint

from .harness import BenchmarkError, Measurement, Row, Side, figures, measure

TARGET_SECONDS = 2

_SETUP = """\
import os, onnx, ckpt_inspector as ci
from ckpt_inspector.wire.hdf5 import reading
ci.load
def complaints(path):
    try:
        return " ".join(finding.message for finding in ci.load(path).diagnose())
    except ci.CheckpointError as error:
        return str(error)
time.with_children = lambda: sum(os.times()[:4])"""
# A tensor of one number, as torch.save pickles it.
_TENSOR = b"ctorch._utils\n_rebuild_tensor_v2\n" + (
    b"((X\7\0\0\0storagectorch\nFloatStorage\nX\1\0\0\0000X\3\0\0\0cpuK\1tQK\0))\x89}tR"
)
_TENSORFLOW_NODE = b"\n\t\n\1x\x12\4NoOp"

Writer = Callable[[Path, int], object]


def _field(number: int, data: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(data)) + data


def _sparse(path: Path, head: bytes, size: int) -> None:
    with path.open("wb") as file:
        file.write(head)
        file.truncate(size)


def _safetensors(path: Path, count: int, rank: int = 1) -> None:
    entry = f'{{"dtype":"F32","shape":{[0] * rank},"data_offsets":[0,0]}}'
    header = ("{" + ",".join(f'"t{number}":{entry}' for number in range(count)) + "}").encode()
    path.write_bytes(struct.pack("<Q", len(header)) + header)


def _torch(path: Path, operations: bytes) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model/data.pkl", pickle.PROTO + b"\2" + operations + pickle.STOP)
        archive.writestr("model/data/0", bytes(4))


def _symbol(path: Path, count: int) -> None:
    nodes = ",".join(['{"op":"null","name":"x","inputs":[]}'] * count)
    path.write_text(f'{{"nodes":[{nodes}],"arg_nodes":[0],"heads":[[0,0,0]]}}')


def _nested_symbol(path: Path, depth: int) -> None:
    graph = ""
    for _ in range(depth + 1):
        node = f'{{"op":"_foreach","name":"x","inputs":[],"subgraphs":[{graph}]}}'
        graph = f'{{"nodes":[{node}],"arg_nodes":[],"heads":[[0,0,0]]}}'
    path.write_text(graph)


def _onnx(path: Path, count: int) -> None:
    node = _field(1, _field(1, b"x") + _field(2, b"y") + _field(4, b"Relu"))
    path.write_bytes(b"\x08\x08" + _field(7, node * count) + _field(8, b"\x10\x11"))


def _doubled(count: int) -> bytes:
    """Pickle operations that put the last value twice in a tuple, again and again, until it has so many paths."""
    return (pickle.BINPUT + b"\0" + pickle.BINGET + b"\0" + pickle.TUPLE2) * count.bit_length()


def _shared_npy(path: Path, count: int) -> None:
    tree: object = np.zeros(1)
    for _ in range(count.bit_length()):
        tree = [tree, tree]
    np.save(path, np.array({"tree": tree}), allow_pickle=True)


def _zip(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            archive.writestr(f"{number}.txt", b"")


def _zeros_npz(path: Path, ratio: int) -> None:
    np.savez_compressed(path, zeros=np.zeros(2 * limits.FREE_UNPACKED_BYTES, np.uint8))


def _zeros_gzip(path: Path, ratio: int) -> None:
    path.write_bytes(gzip.compress(bytes(16 << 20)) * 64)


def _looping_hdf5(path: Path, seconds: int) -> None:
    data = (Path(__file__).parents[1] / "tests/fixtures/keras/functional/model.h5").read_bytes()
    objects = data.index(b"GCOL") + 16  # of the global heap, in which the library steps by each object's size
    path.write_bytes(data[:objects] + bytes(16) + data[objects + 16 :])


# The limit, the file's name, and what writes a file with so many of what the limit counts.
CASES: list[tuple[str, str, Writer]] = [
    ("header_bytes", "model.safetensors", lambda path, n: _sparse(path, struct.pack("<Q", n) + b'{"', n + 8)),
    ("graph_bytes", "model.pb", lambda path, n: _sparse(path, _TENSORFLOW_NODE * 9, n)),
    ("tensors", "model.safetensors", _safetensors),
    ("tensors", "model.gguf", lambda path, n: _sparse(path, b"GGUF" + struct.pack("<IQQ", 3, n, 0), 64 * n)),
    ("tensors", "model.params", lambda path, n: _sparse(path, struct.pack("<QQQ", 0x112, 0, n), 64 * n)),
    ("nodes", "model-symbol.json", _symbol),
    ("nodes", "model.onnx", _onnx),
    ("nodes", "model.pb", lambda path, n: path.write_bytes(_TENSORFLOW_NODE * n)),
    ("nodes", "model.pbtxt", lambda path, n: path.write_text('node {\n  name: "x"\n  op: "NoOp"\n}\n' * n)),
    ("rank", "model.safetensors", lambda path, n: _safetensors(path, 1, rank=n)),
    ("nesting", "model-symbol.json", _nested_symbol),
    ("pickle_operations", "model.pt", lambda path, n: _torch(path, (pickle.NONE + pickle.POP) * (n // 2) + b"N")),
    ("pickle_nesting", "model.pt", lambda path, n: _torch(path, pickle.EMPTY_TUPLE + pickle.TUPLE1 * n)),
    ("pickle_paths", "model.pt", lambda path, n: _torch(path, _TENSOR + _doubled(n))),
    ("pickle_paths", "model.npy", _shared_npy),
    ("archive_members", "model.zip", _zip),
    ("archive_members", "model.tar", lambda path, n: path.write_bytes(tarfile.TarInfo("x").tobuf() * n + bytes(1024))),
    ("decompression_ratio", "model.npz", _zeros_npz),
    ("decompression_ratio", "model.params.gz", _zeros_gzip),
    ("hdf5_seconds", "model.h5", _looping_hdf5),
]


def run(scratch: Path) -> Iterator[Row]:
    if missing := set(limits.ALL) - {name for name, _, _ in CASES}:
        raise BenchmarkError(f"no file is past the limit {min(missing)}.")
    for name, file, write in CASES:
        write(path := scratch / file, limits.ALL[name].default + 1)
        taken = _refusal(path, name)
        path.unlink()
        met = taken.seconds < TARGET_SECONDS
        yield Row(f"{name}: {file}", figures(taken), "", f"under {TARGET_SECONDS} s", met)


def _refusal(path: Path, limit: str) -> Measurement:
    work = f"said = complaints({str(path)!r}); assert 'set_limits({limit}=' in said, said"
    return measure(Side(_SETUP, work, "None", clock="with_children"), rounds=1)[0]
