"""The Export tab, driven through its controls with no browser."""

import base64
import io
import re
import zipfile
from pathlib import Path

import ipywidgets as w
import onnx

import ckpt_inspector as ci
from ckpt_inspector.ui.export import download
from tests.support import ROOT
from tests.ui.driving import click, find, pane, shown

FACE = ROOT / "notebooks" / "samples" / "face"


def export_tab(inspector):
    tabs, export = find(inspector, w.Tab), pane(inspector, "export")
    tabs.selected_index = tabs.children.index(export)
    inspector.wait()
    return export


def press(inspector, label):
    click(export := pane(inspector, "export"), label)
    inspector.wait()
    return shown(export)


def linked(html):
    return base64.b64decode(re.search('base64,([^"]+)', html)[1])


def test_export_shows_its_report_or_its_error(inspect):
    export_tab(inspector := inspect(target="mxnet-1.9+gluon"))
    assert "Exported 2 files to model-copy. Findings still has 1 error." in press(inspector, "Export")
    assert len(ci.load("model-copy").files) == 2
    again = press(inspector, "Export")
    assert "not empty. Export to a new or empty one, or tick Overwrite." in again
    assert "Wrote" not in again


def test_an_mxnet_model_downloads_as_onnx_for_the_entered_shapes(inspect):
    export_tab(inspector := inspect(FACE, target="onnx"))
    inspector.workspace.set_input("data", (None, 3, 48, 48))
    said = press(inspector, "Download")
    model = onnx.load_from_string(linked(said))
    assert [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim] == [0, 3, 48, 48]
    assert "No framework has checked the export; name a Python under Verify with" in said


def test_without_custom_views_a_download_is_a_link_of_limited_size(inspect, monkeypatch):
    export_tab(inspector := inspect())
    content = linked(press(inspector, "Download"))
    assert zipfile.ZipFile(io.BytesIO(content)).read("model-0001.params") == Path("model-0001.params").read_bytes()
    monkeypatch.setattr(download, "MAX_LINKED_BYTES", 100)
    said = press(inspector, "Download")
    assert "can take 100 B. Click Export" in said
    assert "base64" not in said
    assert "Wrote" not in said
