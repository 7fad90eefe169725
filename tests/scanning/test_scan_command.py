import csv
import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.recipe import Step
from tests.scanning.trees import TARGET, put


@pytest.fixture
def cli(tree, capsys, monkeypatch):
    put("mxnet/sparse-linear", tree / "a")
    put("torch/torch_zip_sparse", tree / "b")
    monkeypatch.chdir(tree.parent)

    def run(line, status=0):
        assert main(["scan", "--workers", "0", *line.split()]) == status
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return run


def test_the_exit_status_tells_whether_errors_remain(cli):
    assert "2 checkpoints, 0 with errors" in cli("models")
    assert "a/model-0001.params" in cli(f"models --target {TARGET}", 1)
    assert "1 mended, 1 copied" in cli(f"models --target {TARGET} --repair -o out")
    assert cli(f"models --target {TARGET} --repair -o out --json")["counts"]["resumed"] == 2
    assert cli("absent --json", 2)["error"]["type"] == "UnreadableError"


def test_a_recipe_that_was_not_applied_is_shown_and_is_no_success(cli):
    ci.Recipe((Step("np-shape", {"on": True}),)).save("recipe.json")
    assert "b/model.pt (skipped): The recipe cannot be applied whole" in cli("models --recipe recipe.json -o out", 1)


def test_the_verdicts_are_shown(cli):
    assert f"On {TARGET}: 0 load, 1 fail, 1 not checked." in cli(f"models --target {TARGET}", 1)
    assert f"fails: {' '.join(ci.scan('models/a', workers=0).fails[0])}" in cli("models")


def test_every_kind_of_table_holds_the_same_rows(cli, tree):
    (tree / "empty.onnx").touch()
    rows = cli("models --table rows.jsonl --json", 1)["checkpoints"]
    cli("models --table rows.parquet", 1)
    cli("models --table rows.csv", 1)
    assert [row["tensors"] for row in rows] == [2, 4, None]
    assert [json.loads(line) for line in (tree.parent / "rows.jsonl").read_text().splitlines()] == rows
    for frame in (pd.read_parquet("rows.parquet"), ci.scan(tree, workers=0)):
        assert json.loads(frame.to_json(orient="records")) == rows
    assert list(pd.read_csv("rows.csv").files.fillna("")) == ["; ".join(row["files"]) for row in rows]
    assert "--overwrite" in cli("models --table rows.csv --json", 2)["error"]["message"]


def test_names_stay_text(cli, tree):
    shutil.move(tree / "b" / "model.pt", tree / "b" / "=1+1[red]\x1b[2J.pt")
    printed = cli("models/b")
    assert "=1+1[red]" in printed and "\x1b" not in printed
    cli("models/b --table rows.csv")
    with (tree.parent / "rows.csv").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["files"].startswith("'=1+1")


def test_an_empty_tree_gives_an_empty_table_with_its_columns(tree):
    frame = ci.scan(tree)
    assert frame.empty and {"path", "errors"} <= set(frame.columns)


def test_other_commands_do_not_pay_for_the_scan(tree):
    code = "import sys; from ckpt_inspector.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", code, "show", put("mxnet/sparse-linear", tree)]
    modules = set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())
    assert "ckpt_inspector.cli.scan" in modules
    assert not modules & {"ckpt_inspector.scanning", "loky", "pandas", "pyarrow", "distributed", "fsspec"}
