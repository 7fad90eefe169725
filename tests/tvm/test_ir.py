import base64
import json
import struct

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.formats.tvm.base64_text import Decoded
from tests.mxnet.building import finding
from tests.support import FIXTURES, copy_case, entry, run_in


def load(case):
    return ci.load(entry(f"tvm/{case}"))


def write_map(path, arrays):
    nodes = [{"type_key": ""}, {"type_key": "Map", "keys": list(arrays), "data": list(range(2, 2 + len(arrays)))}]
    for array in arrays.values():
        header = struct.pack("<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, 2, 32, 1, array.size, array.nbytes)
        nodes.append({"type_key": "runtime.NDArray", "repr_str": base64.b64encode(header + array.tobytes()).decode()})
    path.write_text(json.dumps({"root": 1, "nodes": nodes, "b64ndarrays": [], "attrs": {"tvm_version": "0.9.0"}}))
    return path


@pytest.mark.parametrize(
    ("case", "name", "mechanism", "path"),
    [
        ("map-repr-str", "größe", "repr_str", "root['größe']"),
        ("array-repr-b64", "1", "repr_b64", "root[1]"),
        ("map-of-relax-constants", "ids", "b64ndarrays", "root['ids']"),
        ("lost-allocate-const", "lut", "nothing: the payload is lost", "root.data"),
    ],
)
def test_mechanism_and_path(case, name, mechanism, path):
    details = load(case).tensors[name].details()
    assert (details["Stored in"], details["Path"]) == (mechanism, path)


@pytest.mark.parametrize("case", ["relay-b64ndarrays", "ffi-relax-module", "both-mechanisms"])
def test_every_tensor_of_a_module_has_a_path_through_its_function(case):
    assert all(tensor.details()["Path"].startswith("root.functions['") for tensor in load(case).tensors.values())


def test_opening_decodes_only_headers(tmp_path, monkeypatch):
    values = np.arange(500_001, dtype="float32")
    path, decoded, fill = write_map(tmp_path / "big.json", {"a": values, "b": values}), [], Decoded.fill
    monkeypatch.setattr(Decoded, "fill", lambda self, at, buffer: decoded.append(len(buffer)) or fill(self, at, buffer))
    ckpt = ci.load(path)
    assert ckpt.diagnose() == [] and sum(decoded) < 400
    np.testing.assert_array_equal(ckpt.array("b"), values)


@pytest.mark.parametrize("respell", [lambda t: t.encode("utf-16"), lambda t: t.replace("/", "\\/").encode("utf-8-sig")])
def test_other_spellings_of_the_json(respell, tmp_path):
    values = np.frombuffer(bytes([255] * 40), "float32")  # its base64 is all slashes
    path = write_map(tmp_path / "m.json", {"a": values})
    path.write_bytes(respell(path.read_text()))
    assert ci.load(path).array("a").tobytes() == values.tobytes()


def test_keys_are_written_without_the_escapes_that_tvm_lacks(tmp_path):
    key = 'a\x01\b\\u0001"\né'
    ci.load(write_map(tmp_path / "m.json", {key: np.ones(1, "float32")})).export(tmp_path / "out")
    assert '"a\x01\b\\\\u0001\\"\\né"' in (tmp_path / "out/m.json").read_text(encoding="utf-8")
    assert list(ci.load(tmp_path / "out").tensors) == [key]


def test_a_lost_payload_keeps_what_survives():
    assert "lut (float32 (16,))" in finding(load("lost-allocate-const"), "lost-payload").message
    assert load("lost-map").table()[["shape", "dtype"]].isna().all(axis=None)


def test_filling_restores_the_intact_file(tmp_path):
    case = FIXTURES / "tvm/lost-map"
    load("lost-map").apply("fill-missing", source=case / "donor.npz").export(tmp_path)
    assert json.loads((tmp_path / "weights.json").read_text()) == json.loads((case / "intact.json").read_text())


def test_filling_checks_what_is_known_and_never_goes_by_position(tmp_path):
    np.savez(tmp_path / "donor.npz", lut=np.zeros(15, "float32"), **{"0": np.zeros(1, "float32")})
    with pytest.raises(ci.CheckpointError, match="do not fit"):
        load("lost-allocate-const").apply("fill-missing", source=tmp_path / "donor.npz")
    nodes = [{"type_key": ""}, {"type_key": "Array", "data": [2]}, {"type_key": "runtime.NDArray"}]
    (tmp_path / "list.json").write_text(json.dumps({"root": 1, "nodes": nodes}))
    with pytest.raises(ci.CheckpointError, match="no name"):
        ci.load(tmp_path / "list.json").apply("fill-missing", source=tmp_path / "donor.npz")


def test_a_short_payload_in_whole_json(tmp_path):
    path = copy_case("tvm/map-repr-str", tmp_path) / "weights.json"
    document = json.loads(path.read_bytes(), strict=False)
    node = max(document["nodes"], key=lambda node: len(node.get("repr_str", "")))
    node["repr_str"] = node["repr_str"][:100]
    path.write_text(json.dumps(document))
    assert "fc.weight has 19 of 96 bytes" in finding(ci.load(path), "short-payload").message


@pytest.mark.parametrize(
    ("case", "target", "code", "fixes"),
    [
        ("map-repr-str", "tvm-0.8", "payload-mechanism", 1),
        ("map-of-relax-constants", "tvm-0.9", "payload-mechanism", 1),
        ("both-mechanisms", "tvm-0.8", "payload-mechanism", 0),
        ("map-repr-str", "tvm-0.27", "json-dialect", 0),
        ("ffi-relax-module", "tvm-0.16", "json-dialect", 0),
    ],
)
def test_what_a_target_cannot_read(case, target, code, fixes):
    (found,) = (each for each in load(case).diagnose(target) if not each.unchecked)
    assert (found.code, found.severity, len(found.fixes)) == (code, "error", fixes)


def test_constants_of_an_expression_stay():
    with pytest.raises(ci.CheckpointError, match="IR expression"):
        load("relay-b64ndarrays").apply("tvm-payload", to="repr_bytes")


@pytest.mark.judge
@pytest.mark.parametrize(
    ("env", "case", "call", "code"),
    [
        ("tvm-old09", "tvm/ffi-relax-module", "tvm.ir.load_json(data.decode())", "json-dialect"),
        ("tvm", "tvm/map-repr-str", "tvm.ir.load_json(data.decode())", "json-dialect"),
        ("tvm", "mxnet/v2-dtypes", "tvm.runtime.load_param_dict(data)", "wrong-framework"),
    ],
)
def test_real_errors_are_explained(env, case, call, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # TVM leaves a cache folder where it runs
    script = (
        f"import sys, traceback, tvm\ndata = open(sys.argv[1], 'rb').read()\ntry: {call}\nexcept Exception: "
        "print(ascii(traceback.format_exc()))"
    )
    first = ci.load(entry(case)).diagnose(error=run_in(env, "-c", script, entry(case)))[0]
    assert (first.code, first.explains_error) == (code, True)
