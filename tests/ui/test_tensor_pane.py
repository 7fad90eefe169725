import html
import io
import re
from dataclasses import replace

import ipywidgets as widgets
import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances
from matplotlib.colors import to_rgba
from matplotlib.image import imread

from ckpt_inspector.analysis.layouts import Layout
from ckpt_inspector.analysis.stats import tensor_stats
from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.core.source import FileSource
from ckpt_inspector.core.tensor import Encoded, Tensor
from ckpt_inspector.ui.tensor.pane import TensorPane
from ckpt_inspector.views.tensor.palette import INF, NAN
from ckpt_inspector.views.tensor.plot_kinds import PLOT_KINDS
from ckpt_inspector.workspace.worker import Worker
from tests.tensors import csr, row_sparse, source, tensor_of

pytestmark = pytest.mark.filterwarnings("error")

WORKER = Worker()


def shown(widget, kind):
    assert WORKER.wait(60)
    if widget.layout.display == "none" or "ckpt-stale" in widget._dom_classes:
        return []
    inner = [found for child in getattr(widget, "children", ()) for found in shown(child, kind)]
    return [widget, *inner] if isinstance(widget, kind) else inner


def text(pane):
    markup = " ".join(part.value for part in shown(pane, widgets.HTML))
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def showing(tensor, view=None, output_axis=0):
    pane = TensorPane(WORKER)
    pane.show(tensor, tensor and Layout.usual(len(tensor.shape or ()), output_axis))
    if view:
        chooser(pane).value = view
    assert WORKER.wait(60) and not pane.status.error
    return pane


def chooser(pane):
    return shown(pane, widgets.ToggleButtons)[0]


def control(pane, label):
    kinds = widgets.Button | widgets.Checkbox | widgets.BoundedIntText
    return next(each for each in shown(pane, kinds) if each.description.startswith(label))


def has_colour(pane, colour):
    pixels = imread(io.BytesIO(shown(pane, widgets.Image)[0].value))
    return (np.abs(pixels - to_rgba(colour)).max(axis=-1) < 0.02).any()


@pytest.mark.parametrize(
    ("tensor", "words", "plots"),
    [
        (None, "Click a row", 0),
        (tensor_of([0.0, 4, np.nan, np.inf]), "min 0 max 4 mean 2 std 2 zeros 1 (25%) NaN 1 inf 1", 1),
        (tensor_of(np.float16(2.5)), "() · float16 · default · 2 B min 2.5", 1),
        (tensor_of(np.arange(4).astype(numpy_dtype("bfloat16"))), "mean 1.5", 1),
        (tensor_of([True, False]), "mean 0.5", 1),
        (tensor_of([3 + 4j, 0]), "by magnitude", 1),
        (tensor_of([-1.7e308, 1.7e308]), "std 1.7e+308", 1),
        (tensor_of([0, 5e-324]), "max 4.941e-324", 1),
        (tensor_of([1, 1 + 2**-52]), "min 1 max 1", 1),
        (tensor_of([2**62, 2**62 + 1]), "max 4,611,686,018,427,387,905", 1),
        (tensor_of([0] * 5000 + [1]), "zeros 5,000 (>99.9%)", 1),
        (tensor_of([np.nan] * 3), "No value is finite", 1),
        (tensor_of(np.zeros((0, 3))), "no elements", 0),
        (tensor_of(np.eye(3), "csr"), "zeros 6 (66.7%)", 2),
        (row_sparse((10**12, 1, 2), [5], [1, 2]), "count as one", 2),
        (csr((2, 2), [], [], []), "zeros 4 (100%)", 2),
        (Tensor(name="w", shape=None, dtype=None), "not in the checkpoint", 0),
        (Tensor(name="w", shape=(1,), dtype="string", data=source([1])), "type string cannot be shown", 0),
    ],
)
def test_every_kind_of_tensor_is_shown(tensor, words, plots):
    pane = showing(tensor)
    assert words in text(pane)
    assert len(shown(pane, widgets.Image)) == plots


def test_the_histogram_has_bars_on_a_clear_background():
    [image] = shown(showing(tensor_of(np.linspace(0, 1, 640))), widgets.Image)
    alpha = imread(io.BytesIO(image.value))[..., 3]
    assert alpha[0, 0] == 0 and 0.3 < (alpha == 1).mean() < 0.9


def test_names_and_details_stay_text():
    class Detailed(Tensor):
        def details(self):
            return {"layout": "<i>V2</i>"}

    pane = showing(Detailed(name="<b>\ud800\n", shape=(1,), dtype="float32"))
    assert r"<b>\ud800\n" in text(pane).replace(" ", "")
    assert "layout: <i>V2</i>" in text(pane)


@pytest.mark.parametrize(
    ("shape", "output_axis", "missing"),
    [
        ((4, 2, 3, 3), 0, set()),
        ((3, 3, 1, 64), -1, set()),
        ((3, 3, 1, 64), 0, {"Filters"}),
        ((4, 2, 1, 1), 0, {"Filters"}),
        ((1, 5), 0, {"Filters", "Norms", "Singular values"}),
        ((5,), 0, set(PLOT_KINDS) - {"Histogram", "Values"}),
    ],
)
def test_views_are_offered_where_they_make_sense(shape, output_axis, missing):
    pane = showing(tensor_of(np.ones(shape)), output_axis=output_axis)
    assert set(PLOT_KINDS) - set(chooser(pane).options) == missing


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_every_view_shows_nan_and_infinity(stype):
    array = np.ones((4, 2, 3, 3), np.float32)
    array[0, 0, 0, :2] = np.nan, -np.inf
    pane = showing(tensor_of(array, stype))
    for view in PLOT_KINDS:
        chooser(pane).value = view
        assert "✖ 1 NaN ◆ 1 inf" in text(pane), view
        if view not in ("Values", "Singular values"):
            assert has_colour(pane, NAN) and has_colour(pane, INF), view


@pytest.mark.parametrize(
    "tensor",
    [
        tensor_of(np.zeros((2, 2, 2, 2), np.int8)),
        tensor_of(np.full((2, 2, 2, 2), np.nan).astype(numpy_dtype("bfloat16"))),
        tensor_of(np.resize([1.7e308, -1.7e308, 5e-324], (2, 2, 2, 2))),
        tensor_of([[1j, 2], [3, 4]]),
        tensor_of(np.eye(2, dtype=bool)),
        tensor_of(np.float32(1)),
        row_sparse((10**12, 1, 2), [5], [1, 2]),
        csr((2, 2), [], [], []),
    ],
)
def test_odd_tensors_can_be_seen_in_every_view(tensor):
    pane = showing(tensor)
    control(pane, "Log").value = True
    for view in chooser(pane).options:
        chooser(pane).value = view
        assert WORKER.wait(60) and not pane.status.error, view
        assert shown(pane, widgets.Image) or view == "Values"


def test_the_chosen_view_outlives_a_tensor_that_it_does_not_suit():
    pane = showing(tensor_of(np.eye(3)), "Norms")
    pane.show(tensor_of([1.0, 2.0]))
    assert chooser(pane).value == "Histogram"
    pane.show(tensor_of([[1.0, 2.0], [0, 0]]))
    assert chooser(pane).value == "Norms" and "1 channel is all zero" in text(pane)


def test_the_log_option_redraws():
    pane = showing(tensor_of([0] * 5000 + [1]))
    linear = shown(pane, widgets.Image)[0].value
    control(pane, "Log").value = True
    assert shown(pane, widgets.Image)[0].value != linear


def test_a_slice_says_what_it_leaves_out_and_can_go_there():
    array = np.ones((5, 2, 2))
    array[3, 1, 1] = np.nan
    pane = showing(tensor_of(array), "Heat map")
    control(pane, "One slice").value = True
    assert "0 NaN in this view, 1 outside it" in text(pane) and not has_colour(pane, NAN)
    control(pane, "Next NaN").click()
    assert control(pane, "axis 0").value == 3 and has_colour(pane, NAN)


def test_the_window_of_values_moves():
    pane = showing(tensor_of(np.arange(10_000).reshape(100, 100)), "Values")
    control(pane, "row").value, control(pane, "column").value = 98, 97
    assert text(pane).endswith("97 98 99 98 9897 9898 9899 99 9997 9998 9999")


@pytest.mark.parametrize(("shape", "cells"), [((64, 32, 1, 1), 25), ((1, 1, 32, 64), 25), ((1, 7, 1), 7), ((1, 1), 1)])
def test_the_window_is_on_the_axes_that_have_extent(shape, cells):
    pane = showing(tensor_of(np.ones(shape)), "Values")
    assert sum(part.value.count("<td") for part in shown(pane, widgets.HTML)) == cells


@pytest.mark.parametrize(("shape", "index"), [((50, 40, 1, 1), (30, 20, 0, 0)), ((500,), (321,))])
def test_a_nan_that_is_found_is_marked_in_the_middle(shape, index):
    array = np.ones(shape)
    array[index] = np.nan
    pane = showing(tensor_of(array), "Values")
    control(pane, "Next NaN").click()
    cells = re.findall("<td[^>]*>[^<]*", "".join(part.value for part in shown(pane, widgets.HTML)))
    assert re.fullmatch("<td aria-current.*>NaN", cells[len(cells) // 2]) and f"Found at {list(index)}" in text(pane)


def test_the_filters_go_to_a_nan_in_a_grouped_transposed_kernel():
    array = np.ones((6, 100, 3, 3))
    array[5, 70, 0, 0] = np.nan
    pane = TensorPane(WORKER)
    pane.show(tensor_of(array), Layout((1,), 0, groups=2, is_known=True))
    chooser(pane).value = "Filters"
    control(pane, "Next NaN").click()
    assert (control(pane, "input").value, has_colour(pane, NAN), "assumed" in text(pane)) == (2, True, False)


def test_an_assumed_axis_is_named():
    assert "assumed to be axis 1." in text(showing(tensor_of(np.eye(3)), "Norms", output_axis=-1))


def test_strings_are_shown_as_text():
    data = Encoded(source([0]), lambda: np.array([b"<b>", b"\xff", b"x" * 999], object))
    pane = showing(Tensor(name="words", shape=(3,), dtype="string", data=data))
    assert chooser(pane).options == ("Values",)
    assert r"<b>\xff" + "x" * 200 + "…" in text(pane).replace(" ", "")


def large_with_a_hidden_nan():
    array = np.ones((3000, 1000), np.float16)
    array[20, 0] = np.nan  # between two runs, and between two rows, of the samples
    return tensor_of(array)


def test_a_large_tensor_is_sampled_until_the_button_is_clicked():
    pane = showing(large_with_a_hidden_nan(), "Heat map")
    assert "NaN 0" in text(pane) and "sample: 1,048,576 of 3,000,000" in text(pane) and "one row in 3" in text(pane)
    control(pane, "Read all").click()
    assert "NaN 1" in text(pane) and "sample" not in text(pane) and has_colour(pane, NAN)
    assert not shown(pane, widgets.Button | widgets.FloatProgress)


def test_a_sample_does_not_hide_what_the_statistics_know():
    tensor = large_with_a_hidden_nan()
    tensor_stats(tensor)
    pane = showing(tensor)
    assert "NaN 1" in text(pane) and has_colour(pane, NAN)
    chooser(pane).value = "Norms"
    assert "0 NaN in this view, 1 outside it" in text(pane)


def test_the_facts_come_before_the_plot():
    pane, seen = showing(tensor_of([1.0])), []
    shown(pane, widgets.Image)[0].observe(lambda _: seen.append(text(pane)), "value")
    pane.show(tensor_of([2.0, 4.0], name="next"))
    assert WORKER.wait(60) and "next" in seen[0] and "mean 3" in seen[0]


def test_a_failed_read_leaves_no_stale_numbers(tmp_path):
    path = tmp_path / "gone.params"
    path.write_bytes(bytes(8))
    tensor = replace(tensor_of([0.0], name="lost"), data=FileSource(path))
    pane = showing(tensor_of([1.0]))
    path.unlink()
    pane.show(tensor)
    assert WORKER.wait(60) and "gone.params: the file was changed or removed" in pane.status.error
    assert "lost" in text(pane) and "mean 1" not in text(pane) and not shown(pane, widgets.Image)


def test_closing_leaves_no_widget_behind():
    before = set(_instances)
    showing(tensor_of(np.eye(3), "csr")).close()
    assert set(_instances) <= before
