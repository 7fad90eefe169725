"""What every format promises. A format takes part by having fixtures, which its real framework wrote."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile

import pandas as pd
import pytest

import ckpt_inspector as ci
from ckpt_inspector.analysis.table import tensor_table
from ckpt_inspector.checkpoint import state_of
from tests.support import FIXTURES, copy_case, entry, expected

CASES = sorted(str(path.parent.relative_to(FIXTURES).as_posix()) for path in FIXTURES.glob("*/*/expected.json"))
WHOLE = [case for case in CASES if not expected(case).get("damaged")]
EXPORTABLE = [c for c in WHOLE if all(t["sha256"] or t["dtype"] == "string" for t in expected(c)["tensors"])]
# Listed so that the test of safe fixes cannot pass by finding none.
OFFER_SAFE_FIXES = {
    *(case for case in WHOLE if case.startswith("mxnet/") and case != "mxnet/npz-dtypes"),
    "onnx/onnx_external_data",
    "tensorflow/tf1_gpu_pinned",
    "tensorflow/tf1_sliced_sharded",
    "tensorflow/tf1_stale_state",
    "torch/torch_zip_dataparallel",
    "tvm/array-repr-b64",
    "tvm/map-of-relax-constants",
    "tvm/map-repr-str",
}
# An unedited export of these is encoded anew, so only what they hold is compared. All others are compared as files.
REENCODED = {
    "tensorflow/frozen_pbtxt": ["frozen.pbtxt"],
    "tensorflow/tf1_v1_single_file": ["model.ckpt.index", "model.ckpt.data-00000-of-00001"],
    "tensorflow/tl2_hdf5": ["model.h5"],
}


def digest(array):
    return hashlib.sha256((array.astype("int8") if array.dtype.name == "int4" else array).tobytes()).hexdigest()


def assert_holds(ckpt, answers):
    rows = {row["name"]: row for row in ckpt.table().to_dict("records")}
    for want in sorted(answers["tensors"], key=lambda tensor: tensor["name"] is None):
        # A tensor that the file does not name is known by its values.
        row = rows.pop(want["name"] or next(name for name in rows if digest(ckpt.array(name)) == want["sha256"]))
        assert (row["shape"] is None or list(row["shape"])) == (want["shape"] is None or want["shape"])
        for column in ("dtype", "stype", "collection"):
            assert (None if pd.isna(row[column]) else row[column]) == want[column], (want["name"], column)
        if want["sha256"]:
            assert digest(ckpt.array(row["name"])) == want["sha256"], want["name"]
    assert [name for name, row in rows.items() if row["stored"] and row["role"] != "optimizer"] == []
    assert (ckpt.graph and {"nodes": len(ckpt.graph.nodes)}) == answers["graph"]


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def comparable(name, data):
    """A file's bytes, less what its writer is free to choose."""
    if name.endswith(".json"):  # the spacing
        return json.loads(data, strict=False)
    if name.endswith((".meta", ".pb")):  # the order of a protobuf's map entries
        return sorted(data)
    if name.endswith(".tar.gz"):  # the container around the members
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            return {m.name: comparable(m.name, tar.extractfile(m).read()) for m in tar if m.isfile()}
    if name.endswith((".npz", ".params")) and data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return {member: comparable(member, archive.read(member)) for member in archive.namelist()}
    if name.endswith("/format.npy"):  # the header, which MXNet 2 garbles for a sparse array
        return data.partition(b"\n")[2]
    return data


@pytest.mark.parametrize("case", WHOLE)
def test_reads_what_the_framework_read(case):
    assert_holds(ci.load(entry(case)), expected(case))


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith(("safetensors/", "tensorflow/"))])
def test_a_table_made_from_columns_is_that_of_the_tensors(case):
    ckpt = ci.load(entry(case))
    pd.testing.assert_frame_equal(ckpt.table(), tensor_table(list(state_of(ckpt).contents.rows)))


@pytest.mark.parametrize("case", EXPORTABLE)
def test_an_unedited_export_holds_the_same(case, tmp_path):
    source, answers = copy_case(case, tmp_path), expected(case)
    before = snapshot(source)
    report = ci.load(source / answers["open"]).export(tmp_path / "out")
    assert_holds(ci.load(tmp_path / "out" / answers["open"]), answers)
    assert snapshot(source) == before
    after = snapshot(tmp_path / "out")
    assert sorted(report.files) == sorted(tmp_path / "out" / name for name in after)
    for name in after.keys() - REENCODED.get(case, []):
        assert comparable(name, after[name]) == comparable(name, before[name]), name


@pytest.mark.parametrize("case", WHOLE)
def test_every_member_opens_the_whole(case):
    ckpt = ci.load(entry(case))
    for member in (file for file in ckpt.files if file.name != "expected.json"):  # a folder takes in all its files
        assert sorted(ci.load(member).files) == sorted(ckpt.files)


@pytest.mark.parametrize("case", WHOLE)
def test_a_member_cut_anywhere_is_reported_by_name(case, tmp_path):
    opened = copy_case(case, tmp_path) / expected(case)["open"]
    member = max(ci.load(opened).files, key=lambda path: path.stat().st_size)
    data = member.read_bytes()
    for size in {0, 3, 9, 30, *range(len(data) // 7, len(data) - 16, len(data) // 7 + 1)}:
        member.write_bytes(data[:size])
        try:
            messages = [f.message for f in ci.load(opened).diagnose() if f.severity == "error"]
        except ci.CheckpointError as error:
            messages = [str(error)]
        assert any(member.name in message for message in messages), (size, messages)


def targets_of(ckpt):
    return [None] + [
        "+".join(filter(None, [f"{framework.name}-{version}", loader, switch]))
        for framework in state_of(ckpt).frameworks
        for version in framework.versions
        for loader in ["", *framework.loaders]
        for switch in ["", *framework.switches]
    ]


def stored_values(ckpt):
    """Without their names, which a safe fix may change."""
    return sorted(digest(ckpt.array(name)) for name, tensor in ckpt.tensors.items() if tensor.stored)


@pytest.mark.parametrize("case", WHOLE)
def test_safe_fixes_settle_and_lose_nothing(case, tmp_path):
    """Each safe fix on offer removes its finding, changes nothing the second time, and exports every value."""
    ckpt, exported = ci.load(entry(case)), []
    for target in targets_of(ckpt):
        for finding in ckpt.diagnose(target):
            for fix in (fix for fix in finding.fixes if fix.safety == "safe"):
                fixed = ckpt.apply(fix)
                assert finding not in fixed.diagnose(target), (target, fix)
                if fix not in exported:
                    exported.append(fix)
                    assert "names" in fix.options or fixed.apply(fix) is fixed, (target, fix)
                    report = fixed.export(tmp_path / str(len(exported)))
                    assert report.changes and report.losses == [], (target, fix)
                    assert stored_values(ci.load(report.files[0])) == stored_values(ckpt), (target, fix)
    assert bool(exported) == (case in OFFER_SAFE_FIXES)


def test_no_framework_is_imported():
    code = (
        "import sys, ckpt_inspector as ci\n"
        "for path in sys.argv[1:]: ci.load(path).diagnose()\n"
        "print(sorted({'mxnet', 'tensorflow', 'tensorlayer', 'tvm', 'torch', 'keras'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", code, *map(entry, WHOLE)], capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"
