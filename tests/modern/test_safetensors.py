"""Headers that the safetensors library refuses, and what conversions carry."""

import json
import struct

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.editing.repairing import usual_verdicts, verdict_on
from tests.support import entry

ENTRY = b'{"dtype":"F32","shape":[2],"data_offsets":[0,8]}'


def written(header, tmp_path):
    (file := tmp_path / "m.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + bytes(range(8)))
    return ci.load(file)


def header_of(file):
    data = file.read_bytes()
    return json.loads(data[8 : 8 + struct.unpack("<Q", data[:8])[0]])


@pytest.mark.parametrize(
    ("header", "metadata"),
    [
        (b'{"__metadata__":{"step":3,"on":null},"a":%s}' % ENTRY, {"step": "3", "on": "null"}),
        (b'{"__metadata__":{"note":"one\ntwo"},"a":%s}' % ENTRY, {"note": "one\ntwo"}),
        (b'{"__metadata__":{"k":"1"},"__metadata__":{"l":"2"},"a":%s}' % ENTRY, {"k": "1", "l": "2"}),
        (b'{"a":%s}\0\0' % ENTRY, None),
        (b'{"a":%s}' % ENTRY.replace(b"F32", b"float32"), None),
    ],
)
def test_a_header_that_the_library_refuses_is_repaired(header, metadata, tmp_path):
    ckpt = written(header, tmp_path)
    assert [f.code for f in ckpt.diagnose()] == ["invalid-header"]
    assert ckpt.verdicts()[["verdict", "repairable"]].values.tolist() == [["fails", True]]
    (file,) = ckpt.repair().export(tmp_path / "out").files
    assert header_of(file) == {"a": json.loads(ENTRY)} | ({"__metadata__": metadata} if metadata else {})


@pytest.mark.parametrize(
    ("header", "code"),
    [
        (b'{"caf\xe9":%s}' % ENTRY, "invalid-header"),
        (b'{"a":%s}' % ENTRY.replace(b"F32", b"Q4"), "unknown-type"),
        (b'{"a":{"dtype":"F4","shape":[8],"data_offsets":[0,8]}}', "damaged-file"),
        (b'{"a":{"dtype":"F6_E2M3","shape":[8],"data_offsets":[0,8]}}', "damaged-file"),
    ],
)
def test_what_no_safe_fix_mends(header, code, tmp_path):
    ckpt = written(header, tmp_path)
    assert [f.code for f in ckpt.diagnose() if f.severity == "error"] == [code]
    assert ckpt.verdicts()[["verdict", "repairable"]].values.tolist() == [["fails", False]]


def test_float4_is_carried_to_torch_and_back(tmp_path):
    header = {"a": {"dtype": "F4", "shape": [2, 8], "data_offsets": [0, 8]}}
    (as_torch,) = written(json.dumps(header).encode(), tmp_path).export(tmp_path / "m.pt").files
    assert ci.load(as_torch).tensors["a"].shape == (2, 4)
    (back,) = ci.load(as_torch).export(tmp_path / "back.safetensors").files
    assert header_of(back)["a"] == header["a"] and back.read_bytes().endswith(bytes(range(8)))


def test_a_conversion_keeps_metadata_and_claims_only_a_format_that_it_knows(tmp_path):
    ckpt = written(b'{"__metadata__":{"format":"flax","step":"3"},"a":%s}' % ENTRY, tmp_path)
    report = ckpt.export(tmp_path / "same.safetensors")
    assert header_of(report.files[0])["__metadata__"] == {"format": "flax", "step": "3"} and report.losses == []
    assert "__metadata__" not in header_of(ci.load({"a": np.ones(2)}).export(tmp_path / "np.safetensors").files[0])
    (file,) = ci.load(entry("torch/torch_zip_dataparallel")).export(tmp_path / "pt.safetensors").files
    assert header_of(file)["__metadata__"] == {"format": "pt"}


def test_only_the_library_is_said_to_load_it(tmp_path):
    ckpt = written(b'{"a":%s}' % ENTRY, tmp_path)
    assert [(v.target, v.verdict) for v in usual_verdicts(state_of(ckpt))] == [("safetensors", "loads")]
    assert verdict_on(state_of(ckpt), "torch-2.6").verdict == "unchecked"
