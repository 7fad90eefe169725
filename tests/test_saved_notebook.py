"""What is left of an Inspector in a notebook that has no kernel."""

import threading

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.workspace.background_checks import QUICK_TENSORS
from tests.support import entry

WIDGET = "application/vnd.jupyter.widget-view+json"
CASE, TARGET = entry("mxnet/sparse-linear"), "mxnet-1.9+gluon+np"


def bundle_of(*arguments, **options):
    inspector = ci.Inspector(*arguments, **options)
    try:
        return inspector._repr_mimebundle_()
    finally:
        inspector.close()


def test_the_output_holds_a_summary_beside_the_widget():
    bundle = bundle_of(CASE, target=TARGET)
    assert WIDGET in bundle
    for words in ("MXNet", ci.load(CASE).diagnose(TARGET)[0].code, "(100, 8)", f"for {TARGET}, and values were read"):
        assert words in bundle["text/html"]


def test_a_file_picker_has_no_summary():
    assert "text/html" not in bundle_of()


def test_the_summary_of_a_large_checkpoint_does_not_wait_for_findings(tmp_path, monkeypatch):
    np.savez(tmp_path / "many.npz", *[np.zeros(1)] * (QUICK_TENSORS + 1))
    shown, threads = threading.Event(), []

    def diagnose(*arguments, **options):
        threads.append(threading.current_thread())
        shown.wait(30)
        return []

    monkeypatch.setattr(ci.Checkpoint, "diagnose", diagnose)
    inspector = ci.Inspector(tmp_path / "many.npz")
    html = inspector._repr_mimebundle_()["text/html"]
    shown.set()
    inspector.close()
    assert threading.current_thread() not in threads
    assert "not checked" in html and "Nothing was found" not in html


@pytest.mark.notebooks
def test_nbconvert_shows_the_summary_of_a_saved_notebook(tmp_path):
    import nbformat
    from nbclient import NotebookClient
    from nbconvert import HTMLExporter

    shown = f"import ckpt_inspector as ci; shown = ci.Inspector({str(CASE)!r}, target={TARGET!r}); shown"
    cells = [nbformat.v4.new_code_cell(code) for code in (shown, "shown.workspace.apply('densify')")]
    # JupyterLab, too, saves no widget state unless told to.
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=cells), store_widget_state=False).execute()
    nbformat.write(notebook, tmp_path / "saved.ipynb")
    for sanitize in (False, True):
        page, _ = HTMLExporter(template_name="basic", sanitize_html=sanitize).from_filename(tmp_path / "saved.ipynb")
        summary = page[page.index("ckpt-static") :]
        assert ">error</b>" in summary and ">(100, 8)</td>" in summary
        assert page.count("ckpt-static") == 1 and "row_sparse</td>" not in summary and "densify" in summary
        assert "&lt;" not in summary  # a tag that the sanitiser refuses is printed as text
