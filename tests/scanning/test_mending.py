import json
import os
import shutil
import tarfile

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core import progress
from ckpt_inspector.core.scratch import scratch_in
from ckpt_inspector.editing.repairing import usual_verdicts
from ckpt_inspector.recipe import Step
from tests.scanning.trees import TARGET, by_path, files_below, put
from tests.support import FIXTURES

SPARSE = "mxnet/sparse-linear"


def mend(tree, out, **options):
    return by_path(ci.scan(tree, output=out, workers=0, **{"repair": True, "target": TARGET} | options), tree)


def test_every_result_opens_with_the_findings_that_its_row_gives(out):
    written = [row for row in mend(FIXTURES, out).values() if row.status in ("mended", "copied")]
    assert len({row.output for row in written}) == len(written) > 60
    for row in written:
        result = ci.load(row.output)
        findings = result.diagnose(TARGET if row.format == "mxnet" else None)
        assert row.loads == tuple(
            each.target for each in usual_verdicts(state_of(result)) if each.verdict == "loads"
        ), row.path
        assert sum(finding.severity == "error" for finding in findings) == row.errors_left, row.path


def test_a_result_is_what_repair_and_export_give(tree, out, tmp_path):
    before = files_below(put(SPARSE, tree / "a" / "run.pt"))
    (row,) = mend(tree, out).values()
    repaired = ci.load(tree).repair(TARGET)
    repaired.export(tmp_path / "alone")
    assert (row.status, row.errors_left, list(row.fixes)) == ("mended", 0, [step.fix for step in repaired.recipe])
    assert files_below(out / "a" / "run.pt") == files_below(tmp_path / "alone")
    assert files_below(tree / "a" / "run.pt") == before


def test_epochs_that_share_a_graph_get_a_folder_each(tree, out):
    put("mxnet/module-epochs", tree)
    mend(tree, out)
    assert {name.partition("/")[0] for name in files_below(out)} == {"model-0001", "model-0002", "model-0003"}
    assert (out / "model-0002" / "model-symbol.json").exists()


def test_an_archive_of_one_stays_packed_and_one_of_several_is_unpacked(tree, out, tmp_path):
    shutil.make_archive(tree / "one", "gztar", put(SPARSE, tmp_path / "packed" / "a"))
    put(SPARSE, tmp_path / "packed" / "b")
    shutil.make_archive(tree / "two", "zip", tmp_path / "packed")
    assert [row.errors_left for row in mend(tree, out).values()] == [0, 0, 0]
    assert (out / "one.tar.gz").is_file()
    assert (out / "two.zip" / "b" / "model-0001.params").is_file()


def test_bad_checkpoints_are_rows_and_leave_no_file(tree, out):
    put(SPARSE, tree / "good")
    (tree / "unread.gguf").write_bytes(b"GGUF\4" + bytes(19))  # of a version to come
    cut = put(SPARSE, tree / "cut") / "model-0001.params"
    cut.write_bytes(cut.read_bytes()[:-9])
    rows = mend(tree, out)
    assert [row.status for row in rows.values()] == ["failed", "mended", "skipped"]
    assert "salvage" in rows["cut/model-0001.params"].error
    assert {name.partition("/")[0] for name in files_below(out)} == {"good"}


def test_a_recipe_is_replayed_on_the_formats_that_have_its_fixes(tree, out, tmp_path):
    model = ci.load(put(SPARSE, tree / "mxnet"))
    model.apply("densify").apply("np-shape", on=True).recipe.save(tmp_path / "recipe.json")
    put("torch/torch_zip_sparse", tree / "torch")
    mxnet, torch = mend(tree, out, repair=False, recipe=tmp_path / "recipe.json").values()
    assert (mxnet.fixes, state_of(ci.load(mxnet.output)).toggles["np-shape"]) == (("densify", "np-shape"), True)
    assert (torch.status, "np-shape" in torch.notes[0]) == ("skipped", True)
    assert not (out / "torch").exists()


def test_a_result_of_other_settings_that_stays_is_named(tree, out):
    put("torch/torch_zip_sparse", tree)
    mend(tree, out)
    (row,) = mend(tree, out, recipe=ci.Recipe((Step("np-shape", {"on": True}),))).values()
    assert (row.status, row.notes[1]) == ("skipped", "The output still holds model.pt, from an earlier run.")


def test_a_recipe_keeps_its_load_options_and_the_steps_of_its_donor(tree, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ci.load({"w": np.array([1.5], np.float32)}).export(tree / "a.safetensors")
    ci.load({"old": np.array([7], np.float32)}).export("donor.npz")
    donor = ci.load("donor.npz").apply("rename", pattern="old", to="w")
    recipe = ci.load(tree).apply("fill-missing", source=donor, names=["w"]).recipe
    (row,) = mend(tree, out, repair=False, recipe=recipe).values()
    assert ci.load(row.output).array("w").tolist() == [7]

    tvm = put("tvm/graph-executor", tree / "tvm")
    (tvm / "model.json").unlink()
    recipe = ci.load(tvm, type_codes="new").apply("cast", dtype="float16").recipe
    other, own = mend(tree, tmp_path / "second", repair=False, recipe=recipe).values()
    assert (other.status, "no load option type_codes" in other.notes[0], own.status) == ("skipped", True, "mended")


def test_a_copy_that_would_lose_something_is_not_made(tree, out, tmp_path):
    with tarfile.open(tree / "model.tar", "w") as tar:
        tar.add(FIXTURES / "torch/torch_zip_sparse/model.pt", "model.pt")
        (link := tarfile.TarInfo("data")).type, link.linkname = tarfile.SYMTYPE, "/mnt/data"
        tar.addfile(link)
    (row,) = mend(tree, out).values()
    assert (row.status, "members data" in row.notes[0], files_below(out)) == ("skipped", True, {})


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_second_scan_into_the_same_output_is_refused(tree, out, is_remote):
    put(SPARSE, tree / "a")
    out, refusals = f"memory://{out}" if is_remote else out, []

    def start_another(task):
        if task.label == "Mending" and not refusals:
            with pytest.raises(ci.CheckpointError, match="another scan is writing") as raised:
                mend(tree, out)
            refusals.append(raised)

    with progress.watch(start_another):
        assert [row.status for row in mend(tree, out).values()] == ["mended"]
    assert refusals and [row.resumed for row in mend(tree, out).values()] == [True]


def test_only_the_scratch_of_dead_exports_is_swept(tree, out):
    put(SPARSE, tree / "a")
    mend(tree, out)
    with scratch_in(out / "a") as running:
        (dead := out / "a" / ".ckpt-partial-0123").mkdir()
        mend(tree, out)
        assert (running.exists(), dead.exists()) == (True, False)


def test_a_record_from_before_verdicts_is_resumed_and_judged_anew(tree, out):
    put(SPARSE, tree / "a")
    put("torch/torch_zip_sparse", tree / "b")
    first, written = mend(tree, out), (out / "a" / "model-0001.params").stat()
    for file in (out / ".ckpt-scan").glob("*.json"):
        record = json.loads(file.read_text())
        del record["checks"]
        row = {k: v for k, v in record["row"].items() if k not in ("verdict", "reason", "loads", "fails", "unchecked")}
        notes = ["The recipe was not applied, since this format has no fix x."] if row["format"] == "torch" else []
        file.write_text(json.dumps(record | {"row": row | {"errors": 99, "notes": notes}}))
    again = mend(tree, out)
    assert [row.resumed for row in again.values()] == [True, False]
    assert repr([row._replace(resumed=False) for row in again.values()]) == repr(list(first.values()))
    assert (out / "a" / "model-0001.params").stat().st_mtime_ns == written.st_mtime_ns


def test_a_recipe_that_fits_nothing_is_refused_once(tree, out):
    with pytest.raises(ci.CheckpointError, match="Did you mean"):
        mend(tree, out, recipe=ci.Recipe((Step("densfy", {}),)))
    assert not out.exists()


def test_an_interrupted_run_goes_on_where_it_stopped(tree, out, tmp_path):
    for name in "abcd":
        put(SPARSE, tree / name)

    def interrupt(task):
        if task.label == "Mending" and task.done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.watch(interrupt):
        mend(tree, out)
    first = (out / "a" / "model-0001.params").stat()
    assert [row.resumed for row in mend(tree, out).values()] == [True, True, False, False]
    assert (out / "a" / "model-0001.params").stat().st_mtime_ns == first.st_mtime_ns
    mend(tree, tmp_path / "at once")
    assert files_below(out) == files_below(tmp_path / "at once")


def test_what_has_changed_is_done_again(tree, out):
    for name in "abcd":
        put(SPARSE, tree / name)
    mend(tree, out)
    with (tree / "a" / "model-symbol.json").open("a") as graph:
        graph.write("\n")
    (out / "b" / "model-symbol.json").unlink()
    (out / "c" / "model-0001.params").write_bytes(b"")
    assert [row.resumed for row in mend(tree, out).values()] == [False, False, False, True]
    assert not any(row.resumed for row in mend(tree, out, target="mxnet-1.6").values())


def test_an_output_inside_the_tree_is_not_scanned(tree):
    put(SPARSE, tree / "a")
    mend(tree, tree / "fixed")
    assert list(mend(tree, tree / "fixed")) == ["a/model-0001.params"]


def test_files_of_others_are_replaced_only_when_asked(tree, out):
    put(SPARSE, tree / "a")
    (out / "a").mkdir(parents=True)
    (out / "a" / "model-symbol.json").write_text("mine")
    with pytest.raises(ci.CheckpointError, match="not empty"):
        mend(tree, out)
    mend(tree, out, overwrite=True)
    put(SPARSE, tree / "b")
    (out / "b").mkdir()
    (out / "b" / "model-symbol.json").write_text("mine")
    assert [row.status for row in mend(tree, out).values()] == ["mended", "failed"]
    assert (out / "b" / "model-symbol.json").read_text() == "mine"


@pytest.fixture
def crowd(tree):
    """A flat folder of many checkpoints."""
    for number in range(100):
        shutil.copyfile(FIXTURES / "safetensors/safetensors_bf16/model.safetensors", tree / f"{number}.safetensors")
    return tree


def test_a_crowded_output_folder_is_not_listed_for_each_export(crowd, out, monkeypatch):
    listed, scandir, listdir = [], os.scandir, os.listdir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(str(path)) or listdir(path))
    for values in (False, True):  # other settings, so the second run replaces every file
        rows = ci.scan(crowd, repair=True, values=values, output=out, workers=0)
        assert set(zip(rows.status, rows.resumed, strict=True)) == {("copied", False)}
    assert 0 < sum(path in (str(out), str(out / ".ckpt-scan")) for path in listed) < 20


def test_a_crowded_output_folder_with_other_files_is_still_looked_through(crowd, out):
    out.mkdir()
    shutil.copyfile(crowd / "0.safetensors", shard := out / "0-00001-of-00002.safetensors")
    ci.scan(crowd, repair=True, output=out, overwrite=True, workers=0)
    assert not shard.exists()
