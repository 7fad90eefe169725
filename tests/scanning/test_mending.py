import shutil

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core import progress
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
        findings = ci.load(row.output).diagnose(TARGET if row.format == "mxnet" else None)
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
    put("gguf/gguf_mixed", tree / "read-only")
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
    assert (mxnet.fixes, ci.load(mxnet.output).toggles["np-shape"]) == (("densify", "np-shape"), True)
    assert (torch.status, "np-shape" in torch.notes[0]) == ("copied", True)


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
