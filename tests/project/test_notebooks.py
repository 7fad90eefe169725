import json
import shutil

import pytest

import ckpt_inspector as ci
from tests.support import ROOT

NOTEBOOKS = sorted(path.name for path in (ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.notebooks
@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_twice_without_complaint(name, tmp_path):
    import nbformat
    from nbclient import NotebookClient

    shutil.copytree(ROOT / "notebooks" / "samples", tmp_path / "samples")
    notebook = nbformat.read(ROOT / "notebooks" / name, as_version=4)
    for _ in range(2):  # the second run meets what the first exported
        NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert outputs
        assert [output.text for output in outputs if output.get("name") == "stderr"] == []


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
