import html
import io
import re
from dataclasses import replace

import ipywidgets as widgets
import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances
from matplotlib.image import imread

from ckpt_inspector.core import progress
from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.core.errors import CheckpointError
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.ui.tensor import TensorPane
from ckpt_inspector.ui.tensor import pane as pane_module
from tests.tensors import csr, row_sparse, source, tensor_of

pytestmark = pytest.mark.filterwarnings("error")


def shown(widget, kind):
    inner = [found for child in getattr(widget, "children", ()) for found in shown(child, kind)]
    return [widget, *inner] if isinstance(widget, kind) else inner


def text(pane):
    markup = " ".join(part.value for part in shown(pane, widgets.HTML))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def showing(tensor):
    pane = TensorPane()
    pane.show(tensor)
    return pane


@pytest.mark.parametrize(
    ("tensor", "words", "plots"),
    [
        (None, "Select a tensor", 0),
        (tensor_of([0.0, 4, np.nan, np.inf]), "min 0 max 4 mean 2 std 2 zeros 1 (25%) NaN 1 inf 1", 1),
        (tensor_of(np.float16(2.5)), "() · float16 · default · 2 B min 2.5", 1),
        (tensor_of(np.arange(4).astype(numpy_dtype("bfloat16"))), "mean 1.5", 1),
        (tensor_of([True, False]), "mean 0.5", 1),
        (tensor_of([3 + 4j, 0]), "by magnitude", 1),
        (tensor_of([-1.7e308, 1.7e308]), "std 1.7e+308", 1),
        (tensor_of([0, 5e-324]), "max 4.9407e-324", 1),
        (tensor_of([1, 1 + 2**-52]), "min 1 max 1", 1),
        (tensor_of([2**62, 2**62 + 1]), "max 4,611,686,018,427,387,905", 1),
        (tensor_of([0] * 5000 + [1]), "zeros 5,000 (>99.9%)", 1),
        (tensor_of([np.nan] * 3), "No value is finite", 0),
        (tensor_of(np.zeros((0, 3))), "no elements", 0),
        (tensor_of(np.eye(3), "csr"), "zeros 6 (66.7%)", 2),
        (row_sparse((10**12, 1, 2), [5], [1, 2]), "count as one", 2),
        (csr((2, 2), [], [], []), "zeros 4 (100%)", 1),
        (Tensor(name="w", shape=None, dtype=None), "not in the checkpoint", 0),
        (Tensor(name="w", shape=(1,), dtype="string", data=source([1])), "no statistics for string", 0),
    ],
)
def test_every_kind_of_tensor_is_shown(tensor, words, plots):
    pane = showing(tensor)
    assert words in text(pane)
    assert len(shown(pane, widgets.Image)) == plots


def test_the_histogram_has_bars_on_a_clear_background():
    [image] = shown(showing(tensor_of(np.linspace(0, 1, 640))), widgets.Image)
    alpha = imread(io.BytesIO(image.value))[..., 3]
    assert alpha[0, 0] == 0 and 0.4 < (alpha == 1).mean() < 0.9


def test_names_and_details_stay_text():
    class Detailed(Tensor):
        def details(self):
            return {"layout": "<i>V2</i>"}

    pane = showing(Detailed(name="<b>\ud800\n", shape=(1,), dtype="float32"))
    assert r"<b>\ud800\n" in text(pane).replace(" ", "")
    assert "layout: <i>V2</i>" in text(pane)


def test_a_large_tensor_is_sampled_until_the_button_is_clicked(monkeypatch):
    monkeypatch.setattr(pane_module, "SAMPLE_ABOVE_BYTES", 1000)
    array = np.ones(3_000_000, np.float16)
    array[20_000] = np.nan  # between two runs of the sample
    pane = showing(tensor_of(array))
    assert "NaN 0" in text(pane) and "sample: 1,048,576 of 3,000,000" in text(pane)
    shown(pane, widgets.Button)[0].click()
    assert "NaN 1" in text(pane) and "sample" not in text(pane)
    assert not shown(pane, widgets.Button | widgets.FloatProgress)


def test_a_failed_read_leaves_no_stale_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(pane_module, "SAMPLE_ABOVE_BYTES", 1)
    path = tmp_path / "gone.params"
    path.write_bytes(bytes(8))
    tensor = replace(tensor_of([0.0], name="lost"), data=FileSource(path))
    clicked, reused = showing(tensor), showing(tensor_of([1.0]))
    path.unlink()
    shown(clicked, widgets.Button)[0].click()
    assert "gone.params: the file was changed or removed" in text(clicked)
    with pytest.raises(CheckpointError, match=r"gone\.params"):
        reused.show(tensor)
    assert "lost" in text(reused) and "mean" not in text(reused)


def test_progress_runs_to_the_end():
    reports = []
    with progress.watch(lambda task: reports.append(task.done / task.total)):
        showing(tensor_of(np.eye(3), "csr"))
    assert reports[0] == 0 and reports[-1] == 1


def test_closing_leaves_no_widget_behind():
    before = set(_instances)
    showing(tensor_of(np.eye(3), "csr")).close()
    assert set(_instances) <= before
