"""Opening a checkpoint, listing it and diagnosing it read no weights, except from the files that are listed here."""

import shutil
from dataclasses import replace

import h5py
import numpy as np
import onnx
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.editing.state import State
from ckpt_inspector.registry import FORMATS
from tests.modern.test_keras_and_gguf import write_gguf
from tests.support import FIXTURES
from tests.tensorflow import bundles
from tests.tvm.test_ir import write_map

# The fixtures will not do: they are so small that a buffered read of their headers takes in their weights.
WEIGHTS = {f"w{n}": np.random.default_rng(n).random((1024, 1024), "f4") for n in range(4)}
WEIGHT_BYTES = sum(array.nbytes for array in WEIGHTS.values())


def converted(name, format=None):
    return lambda folder: ci.load(WEIGHTS).export(folder / name, format=format).files[0]


def archived(kind):
    def write(folder):
        converted("inner/m.safetensors")(folder)
        return shutil.make_archive(folder / "m", kind, folder / "inner")

    return write


def hdf5(name, group):
    def write(folder):
        with h5py.File(folder / name, "w") as file:
            file.create_group(group).update({str(n): array for n, array in enumerate(WEIGHTS.values())})
        return folder / name

    return write


def onnx_model(is_external):
    def write(folder):
        initializers = [onnx.numpy_helper.from_array(array, name) for name, array in WEIGHTS.items()]
        output = onnx.helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, (1024, 1024))
        graph = onnx.helper.make_graph([onnx.helper.make_node("Sum", WEIGHTS, ["y"])], "m", [], [output], initializers)
        onnx.save(onnx.helper.make_model(graph), folder / "m.onnx", save_as_external_data=is_external)
        return folder / "m.onnx"

    return write


def tensorflow_bundle(folder):
    bundles.save(folder, [bundles.tensor(name, array) for name, array in WEIGHTS.items()])
    return folder


def tvm_json(folder):
    write_map(folder / "m.json", WEIGHTS)
    return folder / "m.json"


def npz_compressed(folder):
    np.savez_compressed(folder / "m.npz", **WEIGHTS)
    return folder / "m.npz"


def grown(fixture, out):
    """An export in which the weights take the place of the first tensors."""
    state = state_of(ci.load(fixture))
    large = zip(state.contents.by_name, ci.load(WEIGHTS).tensors.values(), strict=False)
    contents = state.contents.with_values({name: replace(tensor, name=name) for name, tensor in large})
    return ci.Checkpoint(State(state.origin, contents)).export(out).files[0]


def deepspeed_folder(folder):
    """Under another name, its one file is a plain PyTorch file, whose tensors may change their shapes."""
    model = FIXTURES / "deepspeed/stage0/global_step2/mp_rank_00_model_states.pt"
    plain = grown(shutil.copy(model, folder / "plain.pt"), folder / "out")
    return plain.rename(plain.with_name(model.name))


# By format and kind of file.
WRITERS = {
    "deepspeed/folder": deepspeed_folder,
    "gguf/file": lambda folder: write_gguf(folder / "m.gguf", WEIGHTS)[0],
    "keras/weights": hdf5("m.weights.h5", "vars"),
    "mxnet/params": converted("m.params"),
    "onnx/external-data": onnx_model(is_external=True),
    "onnx/one-file": onnx_model(is_external=False),
    "safetensors/file": converted("m.safetensors"),
    "safetensors/tar": archived("tar"),
    "safetensors/tar.gz": archived("gztar"),
    "tensorflow/bundle": tensorflow_bundle,
    "tensorflow/npz": converted("m.npz"),
    "tensorflow/npz-compressed": npz_compressed,
    "torch/zip": converted("m.pt"),
    "torch-dcp/folder": lambda folder: grown(FIXTURES / "dcp/fsdp2", folder / "out"),
    "tvm/json": tvm_json,
    "tvm/params": converted("m.params", "tvm-params"),
}
READ_WHOLE = ("safetensors/tar.gz", "tvm/json")
# Two formats search the first MiB of an HDF5 file, whatever its size, to tell whose it is.
PROBED_BYTES = {"keras/weights": 2 << 20}


def test_every_format_is_tried():
    assert {kind.partition("/")[0] for kind in WRITERS} == {format.name for format in FORMATS}


@pytest.mark.parametrize("kind", WRITERS)
def test_looking_reads_no_weights(kind, tmp_path, monkeypatch):
    path, sizes, fill = WRITERS[kind](tmp_path), [], FileSource.fill

    def counting_fill(self, offset, buffer):
        sizes.append(len(buffer))
        fill(self, offset, buffer)

    monkeypatch.setattr(FileSource, "fill", counting_fill)
    ckpt = ci.load(path)
    assert ckpt.format == kind.partition("/")[0] and ckpt.table().nbytes.sum() >= WEIGHT_BYTES
    if ckpt.format == "mxnet":  # nor does a fix that only changes the headers
        assert ckpt.apply("np-shape", on=True).diagnose("mxnet-1.9")
    ckpt.diagnose()
    assert repr(ckpt)
    if kind in READ_WHOLE:
        assert sum(sizes) > WEIGHT_BYTES * 0.8
    else:
        assert 0 < sum(sizes) < WEIGHT_BYTES / 100 + PROBED_BYTES.get(kind, 0)
