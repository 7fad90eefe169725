"""One checkpoint of each kind of file."""

import numpy as np

import ckpt_inspector as ci
from tests.support import copy_case, expected

KINDS = (
    *("mxnet/sparse-linear", "mxnet/gluon-export", "mxnet/npz-gluon-export", "mxnet/states-module-sparse-adam"),
    *("tensorflow/tf1_resource", "tensorflow/tf1_v1_single_file", "tensorflow/savedmodel_tf2", "tensorflow/frozen_pb"),
    *("tensorflow/frozen_pbtxt", "tensorflow/tl2_npz_dict", "tensorflow/tl2_hdf5", "tensorflow/npz_compressed"),
    *("tvm/graph-executor", "tvm/relay-b64ndarrays", "tvm/tensor-cache"),
    *("safetensors/safetensors_bf16", "safetensors/safetensors_sharded", "onnx/onnx_external_data"),
    *("torch/torch_zip_training_adam", "torch/torch_legacy_state_dict", "keras/functional", "gguf/gguf_mixed"),
    "dcp/fsdp2",
    "deepspeed/stage3",
)


def copy_of(case, folder):
    """The path that opens a copy of a fixture, and the checkpoint as it is in the fixture."""
    name = "model.keras" if case == "keras/functional" else expected(case)["open"]
    clean, copy = (copy_case(case, folder / kind) for kind in ("clean", "copy"))
    if case == "keras/functional":  # it holds the same model in several formats
        for other in (other for other in copy.iterdir() if other.name != name):
            other.unlink()
    return copy / name, ci.load(clean / name)


def complaints(path):
    """All that the user is told is wrong, or was not read."""
    try:
        findings = ci.load(path).diagnose()
        return " ".join(f.message for f in findings if f.severity == "error" or f.code == "unread-file")
    except ci.CheckpointError as error:
        return str(error)


def values_of(checkpoint):
    stored = (tensor for tensor in checkpoint.tensors.values() if tensor.stored)
    return {tensor.name: (tensor.shape, tensor.dtype, tensor.dense().read()) for tensor in stored}


def assert_same(checkpoint, clean):
    assert values_of(checkpoint) == values_of(clean)
    assert (checkpoint.graph and len(checkpoint.graph.nodes)) == (clean.graph and len(clean.graph.nodes))


def noise(count=6, size=20_000):
    """Arrays in which every byte value occurs, and every pair of some."""
    random = np.random.default_rng(0)
    return {f"w{number}": random.integers(0, 256, size, np.uint8) for number in range(count)}
