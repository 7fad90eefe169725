import json
import os
import re
import shutil
import signal
import socket
import subprocess
from urllib.request import ProxyHandler, build_opener

import pytest

import ckpt_inspector as ci
from tests.scanning.trees import wait_until
from tests.support import ROOT, run_in

NEEDS_TORCH = "needs-torch"
NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.notebooks
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_twice_without_complaint(name, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    shutil.copytree(ROOT / "notebooks" / "samples", tmp_path / "samples")
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    for _ in range(2):  # the second run meets what the first exported
        resources = {"metadata": {"path": tmp_path}}
        NotebookClient(notebook, timeout=300, resources=resources, skip_cells_with_tag=NEEDS_TORCH).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert outputs
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []


@pytest.mark.judge
def test_the_rescued_model_is_fine_tuned(tmp_path, monkeypatch):
    """The notebook's cells assert their own results. Those that need PyTorch run where that is installed."""
    shutil.copytree(ROOT / "notebooks" / "samples", tmp_path / "samples")
    monkeypatch.chdir(tmp_path)
    code = {False: "", True: ""}
    for cell in json.loads((ROOT / "notebooks" / "rescue.ipynb").read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code" and not cell["source"][0].startswith("%"):
            code[NEEDS_TORCH in cell["metadata"].get("tags", ())] += "".join(cell["source"]) + "\n"
    exec(code[False], {})
    assert "after: " in run_in("modern", "-c", code[True])
    assert ci.load("strokes_tuned.safetensors").tensors["head.weight"].shape == (4, 16)


@pytest.mark.parametrize(
    "sample", sorted((ROOT / "notebooks" / "samples").glob("*/*-symbol.json")), ids=lambda p: p.parent.name
)
def test_a_sample_opens_with_its_weights(sample):
    checkpoint = ci.load(sample)
    assert checkpoint.graph and checkpoint.tensors
    assert [finding for finding in checkpoint.diagnose() if finding.severity == "error"] == []


@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.notebooks  # running the tour saves outputs into it, which must not fail a user's `make test`
def test_a_notebook_is_stored_without_outputs(name):
    cells = json.loads((ROOT / "notebooks" / name).read_text(encoding="utf-8"))["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_binder_opens_a_notebook_that_exists():
    data = json.loads((ROOT / "binder" / "workspace.json").read_text(encoding="utf-8"))["data"]
    current = data["layout-restorer:data"]["main"]["current"]
    assert (ROOT / data[current]["data"]["path"]).is_file()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.notebooks
def test_make_tour_serves_the_tour(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"LAB_ARGS=--no-browser --ip=127.0.0.1 --port={port} --IdentityProvider.token=made-up"
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path)}
    with subprocess.Popen(
        ["make", "tour", options], cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as lab:
        try:
            found = (re.search(r"(http://127.0.0.1:\d+)/lab/tree/notebooks/tour.ipynb", line) for line in lab.stderr)
            url = f"{next(filter(None, found))[1]}/api/contents/notebooks/tour.ipynb?token=made-up"
            wait_until(lambda: is_listening(port))
            with build_opener(ProxyHandler({})).open(url, timeout=120) as answer:
                assert json.load(answer)["content"]["cells"]
        finally:
            os.killpg(lab.pid, signal.SIGKILL)
