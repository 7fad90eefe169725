"""Every example in the manual runs, a page at a time, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import COMMANDS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEED_SERVERS = ("remote.md", "scan.md")
# .ci/run runs `make test`, test_notebooks.py `make tour`, and test_packaging.py the install.
SET_UP = re.compile(r'make (tour|test)\b|pip install "\.\[')
# For each shell example of a page, in order: its exit status, and something that it prints.
SHELL_RESULTS = {
    "README.md": [(0, "It loads.")],
    "ci.md": [(0, "ckpt-inspector 0."), (1, "2 checkpoints: ")],
    "activations.md": [(0, "on seeded data (1, 3, 48, 48)")],
    "cli.md": [
        (0, "MXNet 1.4.1"),
        (1, "error: np-shape"),
        (0, "It loads."),
        (1, "Tensors: 2 same."),
        (0, "report.html"),
        (1, "np-shape (the cause of the pasted error)"),
    ],
    "fine-tunes.md": [
        (1, "39 of the 39 names"),
        (0, "mended/tokenizer.json"),
        (1, "32 in A, 34 in B."),
        (0, "It loads."),
        (0, "Applied: merge-adapter"),
    ],
    "diff.md": [(0, ""), (0, ""), (0, "")],
    "loads-and-is-wrong.md": [(1, "which the axes (0, 1, 3, 2) undo")],
    "onnx.md": [(0, "data (?, 3, 48, 48)"), (0, "--constant is_training=false"), (0, "model.safetensors")],
    "remote.md": [(0, "MXNet")],
    "runs.md": [(1, "The last sound step is step_80.")],
    "scan.md": [(1, "with errors"), (1, "copied"), (0, "1 converted")],
    "weights-do-not-load.md": [(1, "concatenate along axis 0"), (0, "Applied: concatenate")],
}
AS_A_CELL = "import sys, IPython; IPython.InteractiveShell.instance().run_cell(sys.argv[1]).raise_error()"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def run(command, folder, status=0, printed=""):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "IPYTHONDIR": str(folder / ".ipython")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    output = done.stdout + done.stderr
    assert done.returncode == status and printed in done.stdout and "Traceback" not in output, (command, output)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(p, id=p.name, marks=[pytest.mark.server] if p.name in NEED_SERVERS else [])
        for p in PAGES
        if {kind for kind, _ in blocks(p)} - {"text", "yaml"}
    ],
)
def test_the_examples_run(page, tmp_path, request, monkeypatch):
    if page.name == "remote.md":
        bucket = request.getfixturevalue("bucket")
        bucket.fs.mkdir("models")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", bucket.options["key"])
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", bucket.options["secret"])
    examples = {kind: "".join(text for each, text in blocks(page) if each == kind) for kind, _ in blocks(page)}
    examples.pop("text", None)  # output, and nothing to run
    examples.pop("yaml", None)  # another program's settings
    assert examples.keys() <= {"python", "sh", "json"}
    for kind, text in sorted(examples.items()):
        shutil.copytree(ROOT / "notebooks" / "samples", (folder := tmp_path / kind) / "notebooks" / "samples")
        (file := folder / "example.ipy").write_text(text, encoding="utf-8")
        if kind == "python":
            shown = "\nassert getattr(_, 'checkpoint', True)" if "%ckpt" in text else ""
            file.write_text(re.sub(r"^%ckpt", "_ = %ckpt", text, flags=re.MULTILINE) + shown, encoding="utf-8")
            run([sys.executable, "-c", AS_A_CELL, file.read_text(encoding="utf-8")], folder)
        elif kind == "json":
            assert ci.load(folder / "notebooks/samples/face").apply(ci.Recipe.load(file)).history
        else:
            lines = [line for line in text.splitlines() if not SET_UP.match(line)]
            for line, (status, printed) in zip(lines, SHELL_RESULTS[page.name], strict=True):
                run(["bash", "-c", line], folder, status, printed)


def test_the_errors_that_the_how_to_lists_are_known():
    table = (ROOT / "docs" / "weights-do-not-load.md").read_text(encoding="utf-8").partition("## What the common")[2]
    texts = re.findall(r"^\| [\w ]+ \| `([^`]+)` \|", table, re.MULTILINE)
    assert texts and [text for text in texts if ci.explain(text)[0].code == "unknown-error"] == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists() and (not anchor or anchor in anchors(file)), (target, anchor)


def test_the_readme_lists_every_page():
    listed = "".join(page.read_text(encoding="utf-8") for page in (PAGES[0], ROOT / "docs" / "formats.md"))
    pages = [*PAGES[1:], *(ROOT / "notebooks").glob("*.ipynb")]
    assert [page.name for page in pages if f"/{page.name}" not in listed] == []


def test_every_command_is_listed_and_has_a_section():
    text = (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")
    names = [command.name for command in COMMANDS]
    assert sorted(re.findall(r"^\| \[`([\w-]+)", text, re.MULTILINE)) == sorted(names)
    assert [name for name in names if f"\n## {name}\n" not in text] == []


@pytest.mark.parametrize("file", ["README.md", "binder/requirements.txt"])
def test_the_install_has_the_extras_of_every_format(file):
    offered = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    table = (ROOT / "docs" / "formats.md").read_text(encoding="utf-8").partition("## Targets and extras")[2]
    needed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"\|([^|\n]*)\|$", table, re.MULTILINE))))
    (installed,) = re.findall(r"\.\[([\w,]+)\]", (ROOT / file).read_text(encoding="utf-8"))
    assert needed and needed <= set(installed.split(",")) <= offered.keys()
