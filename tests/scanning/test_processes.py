import gzip
import json
import multiprocessing
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import ckpt_inspector as ci
from tests.scanning.trees import MIXED, TARGET, by_path, files_below, put


def test_a_script_needs_no_main_guard(tree, tmp_path):
    for number, case in enumerate(MIXED):
        put(case, tree / str(number))
    script = tmp_path / "script.py"
    script.write_text(f"import ckpt_inspector as ci\nprint('started')\nprint(ci.scan({str(tree)!r}).to_json())")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == (f"started\n{ci.scan(tree, workers=0).to_json()}\n", "")


def test_a_daemon_process_scans_by_itself(tree, monkeypatch):
    put("torch/torch_zip_sparse", tree)
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert list(ci.scan(tree).format) == ["torch"]
    with pytest.raises(ci.CheckpointError, match="daemon process"):
        ci.scan(tree, workers=2)


def test_a_checkpoint_that_kills_its_process_is_a_row(tree, out, accidents):
    for name in ("a", "dies-when-written", "z"):
        put("torch/torch_zip_sparse", tree / name)
    (tree / "a" / "dies-when-read.pt").write_bytes(b"PK")
    rows = by_path(ci.scan(tree, repair=True, output=out, workers=2), tree)
    assert {name: (row.status, row.codes, row.resumed) for name, row in rows.items()} == {
        "a/dies-when-read.pt": ("failed", ("crashed",), False),
        "a/model.pt": ("copied", (), False),
        "dies-when-written/model.pt": ("failed", ("crashed",), False),
        "z/model.pt": ("copied", (), False),
    }
    assert sorted(files_below(out)) == ["a/model.pt", "z/model.pt"]


def test_workers_that_cannot_start_are_not_blamed_on_the_checkpoints(tree, tmp_path):
    put("torch/torch_zip_sparse", tree)
    (tmp_path / "sitecustomize.py").write_text("import os, sys\nif 'LokyProcess' in str(sys.orig_argv): os._exit(1)")
    command = [sys.executable, "-m", "ckpt_inspector", "scan", tree]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (done.returncode, "--workers 0" in done.stderr) == (2, True)


@pytest.mark.parametrize("ending", ["interrupt", "terminate", "kill"])
def test_a_run_that_ends_in_the_middle_of_an_export_is_resumed(tree, out, tmp_path, accidents, monkeypatch, ending):
    for name in ("a", "stalls", "z"):
        put("mxnet/sparse-linear", tree / name)
    wrapped = tree / "stalls" / "model-0001.params"  # so that its worker has unpacked a copy when it is stopped
    wrapped.write_bytes(gzip.compress(wrapped.read_bytes()))
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    command = [sys.executable, "-m", "ckpt_inspector", "scan", tree, "--repair", "--target", TARGET, "-o", out]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--workers", "1", "--json"], **pipes, start_new_session=True) as run:
        try:
            accidents.stalled_process()
            assert files_below(temporary)
            os.killpg(run.pid, signal.SIGINT) if ending == "interrupt" else getattr(run, ending)()
            printed, complaint = run.communicate(timeout=60)  # the pipes close only when the workers are gone too
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    if ending == "terminate":
        assert (run.returncode, len(complaint.splitlines())) == (143, 1), complaint
    if ending == "interrupt":
        assert (run.returncode, complaint) == (130, "ckpt-inspector: interrupted.\n")
        assert json.loads(printed)["error"]["type"] == "Interrupted"
    assert list(temporary.iterdir()) == []
    assert bool(list(out.rglob(".ckpt-partial-*"))) == (ending == "kill")
    options = {"repair": True, "target": TARGET, "workers": 0}
    assert list(ci.scan(tree, output=out, **options).resumed) == [True, False, False]
    ci.scan(tree, output=tmp_path / "at once", **options)
    assert files_below(out) == files_below(tmp_path / "at once")
    assert not list(out.rglob(".ckpt-partial-*"))
