import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.named_models import transformer
from tests.support import copy_case

TARGET = "mxnet-1.9+gluon+np"
NP_ERROR = "ndarray was not saved in np shape semantics"
PROGRAM = [sys.executable, "-m", "ckpt_inspector"]


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """Every test runs beside a copy of the checkpoint, which must come through untouched."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    folder = copy_case("mxnet/sparse-linear", tmp_path).rename(tmp_path / "model")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    yield
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.fixture
def cli(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in line else out

    return run


def written():
    return sorted(path.name for path in Path().iterdir() if path.name != "model")


def test_show(cli):
    assert "weight (100, 8) float32 row_sparse arg" in " ".join(cli("show model").split())
    shown = cli("show model --json")
    assert shown["graph"]["nodes"] == 6
    assert {row["name"]: row["shape"] for row in shown["tensors"]} == {"weight": [100, 8], "bias": [8]}


def test_show_outlines_a_checkpoint_with_no_graph(cli):
    np.savez("layers.npz", **transformer())
    assert "layers \N{MULTIPLICATION SIGN} 12 40.2 KiB each" in " ".join(cli("show layers.npz").split())
    blocks = {block["path"]: block for block in cli("show layers.npz --json")["structure"]}
    assert (blocks["model.layers"]["repeats"], blocks["model.layers"]["equal"]) == (12, True)
    assert cli("show model --json")["structure"] is None


def test_a_damaged_file_is_shown_with_an_error_and_not_exported(cli):
    Path("cut.params").write_bytes(Path("model/model-0001.params").read_bytes()[:-200])
    assert cli("show cut.params --json", 1)["findings"][0]["severity"] == "error"
    assert "salvage" in cli("fix cut.params -o out --json", 2)["error"]["message"]
    assert written() == ["cut.params"]


def test_check_says_what_it_left_out(cli):
    assert "the findings for any target" in cli("check model")
    assert "Values were not read" in cli("check model")
    assert "Values were not read" not in cli("check model --values")


def test_the_printed_fixes_mend_the_findings(cli):
    offers = [line for line in cli(f"check model --target {TARGET}", 1).splitlines() if "--apply" in line]
    cli(f"fix model -o out {' '.join(offers)}")
    assert "0 errors" in cli(f"check out --target {TARGET}")


@pytest.mark.parametrize("error", [NP_ERROR, "@trace.txt", "-"])
def test_an_error_text_is_explained(cli, monkeypatch, error):
    trace = b"\xff " + NP_ERROR.encode()
    Path("trace.txt").write_bytes(trace)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(trace)))
    first = cli(f"check model --error '{error}' --json", 1)["findings"][0]
    assert first["explains_error"]
    assert "np-shape on=true" in [fix["apply"] for fix in first["fixes"]]


def test_check_like(cli, tmp_path):
    other = copy_case("mxnet/gluon-export", tmp_path) / "model-symbol.json"
    assert "unlike-model" in cli(f"check model --like {shlex.quote(str(other))}", 1)


def test_a_repair_is_replayed_from_its_recipe(cli):
    done = cli(f"fix model -o first --target {TARGET} --save-recipe first/recipe.json --json")
    assert "np-shape" in [step["fix"] for step in done["steps"]]
    assert "Wrote" in cli("fix model -o second --recipe first/recipe.json")
    assert len(done["export"]["files"]) == 2
    for file in map(Path, done["export"]["files"]):
        assert file.read_bytes() == Path("second", file.name).read_bytes()


def test_errors_that_remain_give_1_and_still_an_export(cli):
    done = cli("fix model -o out --target mxnet-2.0+module --json", 1)  # 2.0 has no Module, whatever the files hold
    assert done["export"]["files"] and done["findings"][0]["severity"] == "error"
    assert done["warnings"] == []


def test_a_dry_run_writes_nothing(cli):
    assert "Applied: densify" in cli("fix model -o out --apply densify --save-recipe r.json --dry-run")
    assert written() == []


def test_replacing_files_needs_overwrite(cli):
    cli("fix model -o out --save-recipe r.json")
    assert "--overwrite" in cli("fix model -o out --json", 2)["error"]["message"]
    assert "--overwrite" in cli("fix model -o other --save-recipe r.json --json", 2)["error"]["message"]
    cli("fix model -o out --apply densify --save-recipe r.json --overwrite")
    assert ci.load("out").tensors["weight"].stype == "default"
    assert written() == ["out", "r.json"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "COMMAND"),
        ("show", "PATH"),
        ("show model --nonsense", "--nonsense"),
        ("show absent", "absent"),
        ("check model --target mxnet-1.9+glon", "gluon"),
        ("check model --error @absent.txt", "absent.txt"),
        ("fix model", "-o DIR"),
        ("fix model -o out --apply densfy", "densify"),
        ("fix model -o out --apply 'np-shape on=maybe'", "true or false"),
        ("fix model -o out --recipe model/model-symbol.json", "not a recipe"),
        ("fix model -o model --overwrite", "source"),
        ("fix model -o out --overwrite --save-recipe model/model-symbol.json", "file of the checkpoint"),
        ("fix model -o out --overwrite --save-recipe out/model-symbol.json", "file of the checkpoint"),
        ("fix model -o out --save-recipe absent/r.json", "folder that exists"),
    ],
)
def test_bad_input_gives_2_and_leaves_nothing(cli, capsys, line, complaint):
    assert complaint in cli(f"{line} --json", 2)["error"]["message"]
    assert main(shlex.split(line)) == 2
    out, err = capsys.readouterr()
    assert not out and complaint in err
    assert written() == []


def test_names_are_neither_markup_nor_control_sequences(cli):
    name = "[/bold]:smile:\x1b[2J"
    step = shlex.quote(f"rename pattern=weight to={json.dumps(name)}")
    for line in (f"fix model -o out --apply {step}", "show out", "check out"):
        out = cli(line)
        assert r"[/bold]:smile:\x1b[2J" in out and "\x1b" not in out


def test_help_lists_every_fix(capsys):
    with pytest.raises(SystemExit):
        main(["fix", "--help"])
    out = capsys.readouterr().out
    assert [fix for fix in ci.load("model").remedies if f"\n  {fix} " not in out] == []


def test_an_interrupted_export_leaves_nothing(cli, monkeypatch):
    def interrupt(_descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert cli("fix model -o out --json", 130)["error"]["type"] == "Interrupted"
    assert written() == []


def test_running_out_of_memory_is_a_message(cli, monkeypatch):
    def exhaust(_descriptor):
        raise MemoryError

    monkeypatch.setattr(os, "fsync", exhaust)
    error = cli("fix model -o out --json", 2)["error"]
    assert error["type"] == "OutOfMemory" and error["message"].startswith("out of memory.")
    assert written() == []


def test_progress_goes_to_stderr_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["fix", "model", "-o", "out", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["export"] and "Writing" in err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_is_quiet(flags):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "show", "model", *flags], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("line", ["show model", "check model --values", f"fix model -o out --target {TARGET}"])
def test_no_heavy_library_is_imported(line):
    program = "import sys; from ckpt_inspector.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", program, *line.split()], capture_output=True, text=True, check=True)
    assert not {"pandas", "scipy", "matplotlib", "ipywidgets", "IPython", "ml_dtypes", "fsspec"} & set(
        done.stderr.split()
    )
