import re

import anywidget
import ipywidgets as widgets
import pytest
from ipywidgets.widgets.widget import _instances

from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.ui.table.pane import TablePane
from ckpt_inspector.views.table.columns import sorting_hint
from ckpt_inspector.views.table.rows import TableRows
from tests.tensors import tensor_of
from tests.ui.driving import find

TENSORS = [
    tensor_of([[1.0] * 3] * 3, name="fc10"),
    Tensor(name="absent", shape=None, dtype=None),
    tensor_of([[1.0, 0.0]], "csr", name="fc2"),
    tensor_of([1] * 10, name="FC1"),
]
IN_FILE_ORDER = ["fc10", "absent", "fc2", "FC1"]


def parts(widget, kind):
    inner = [found for child in getattr(widget, "children", ()) for found in parts(child, kind)]
    return [widget, *inner] if isinstance(widget, kind) else inner


class User:
    """Does to either kind of pane what its front end would."""

    def __init__(self, static):
        self.static, self.pane, self.calls = static, TablePane(static), []
        self.pane.on_select(self.calls.append)
        self.pane.show(TableRows(TENSORS))
        [self.view] = parts(self.pane, widgets.SelectMultiple if static else anywidget.AnyWidget)
        find(self.pane, widgets.ToggleButton, description="Tools").value = True
        [self.search] = parts(self.pane, widgets.Text)
        self.dtype, self.stype, self.collection, self.role = parts(self.pane, widgets.Dropdown)

    def lines(self):
        if self.static:
            return [" ".join(label.split()) for label, _ in self.view.options]
        return [" ".join(filter(None, cells)) for cells, *_ in self.view.listing["rows"]]

    def names(self):
        return [line.split()[0] for line in self.lines()]

    def selected(self):
        if self.static:
            return list(self.view.value)
        return [position for run in self.view.selection["runs"] for position in range(*run)]

    def footer(self):
        return re.sub("<.*?>", "", self.pane._count.value).strip()

    def sort(self, column):
        if self.static:
            next(b for b in parts(self.pane, widgets.Button) if b.tooltip == sorting_hint(column)).click()
        else:
            self.view._handle_custom_msg({"kind": "sort", "column": column}, [])

    def pick(self, *positions, lag=0):
        if self.static:
            self.view.set_state({"index": sorted(positions)})
        else:
            revision = self.view.listing["revision"] - lag
            runs = [[position, position + 1] for position in sorted(positions)]
            self.view.set_state({"selection": {"view": "v", "revision": revision, "runs": runs, "first": positions[0]}})

    def fold(self, position):
        if self.static:
            self.pick(position)
        else:
            message = {"kind": "fold", "revision": self.view.listing["revision"], "position": position}
            self.view._handle_custom_msg(message, [])

    def click(self, label):
        next(button for button in parts(self.pane, widgets.Button) if button.description == label).click()


@pytest.fixture(params=[False, True], ids=["paged", "static"])
def user(request):
    return User(request.param)


def test_rows_are_worded(user):
    assert user.lines()[:2] == ["fc10 3\N{MULTIPLICATION SIGN}3 float64 default 72 B", "absent ? default not stored"]
    assert user.footer() == "4 tensors"


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("name", "absent FC1 fc2 fc10", "fc10 fc2 FC1 absent"),
        ("shape", "fc2 fc10 FC1 absent", "FC1 fc10 fc2 absent"),
        ("dtype", "fc10 fc2 FC1 absent", "FC1 fc10 fc2 absent"),
        ("size", "FC1 fc10 fc2 absent", "fc2 fc10 FC1 absent"),
    ],
)
def test_sorting_cycles(user, column, first, second):
    for expected in (first.split(), second.split(), IN_FILE_ORDER):
        user.sort(column)
        assert user.names() == expected


def test_filters_combine(user):
    user.search.value = "1 fC"
    assert user.names() == ["fc10", "FC1"]
    user.dtype.label = "int64"
    assert (user.names(), user.footer()) == (["FC1"], "1 of 4 tensors")


def test_a_dropdown_with_one_value_is_hidden_and_stops_filtering(user):
    assert (user.stype.layout.display, user.collection.layout.display) == (None, "none")
    user.stype.label = "csr"
    user.pane.show(TableRows(TENSORS[:2]))
    assert (user.stype.layout.display, user.names()) == ("none", ["fc10", "absent"])


def test_only_clicks_call_back_and_the_clicked_row_is_first(user):
    user.pane.select(["fc10", "unknown"])
    assert (user.selected(), user.calls) == ([0], [])
    user.pick(2, 0)
    assert user.calls == [["fc2", "fc10"]]


def test_sort_filter_and_selection_outlive_a_new_table(user):
    user.sort("name")
    user.dtype.label = "float64"
    user.pick(1)
    user.pane.show(TableRows([*TENSORS, tensor_of([1.0], name="fc0")]))
    assert (user.names(), user.selected(), user.calls) == (["fc0", "fc2", "fc10"], [2], [["fc10"]])


def test_a_selection_hidden_by_the_filter_is_mentioned_and_comes_back(user):
    user.pane.select(["absent"])
    user.search.value = "fc"
    assert user.selected() == [] and "1 selected row hidden" in user.footer()
    user.search.value = ""
    assert user.selected() == [1]


def test_control_characters_are_spelt_out_but_called_back_as_they_are(user):
    user.pane.show(TableRows([tensor_of([1], name="a\n\ud800")]))
    user.pick(0)
    assert (user.names(), user.calls) == ([r"a\n\ud800"], [["a\n\ud800"]])


def test_a_click_on_rows_that_have_since_moved_is_dropped():
    user = User(static=False)
    user.pane.select(["fc2"])
    user.pick(0, lag=1)
    assert (user.selected(), user.calls) == ([2], [])


def test_the_static_pane_turns_to_the_selected_page():
    user = User(static=True)
    user.pane.show(TableRows([tensor_of([1], name=f"w{index}") for index in range(450)]))
    user.pane.select(["w425"])
    assert (user.names()[0], user.selected()) == ("w420", [425])
    user.click("Previous")
    assert (user.names()[0], user.calls) == ("w413", [])
    assert not parts(user.pane, anywidget.AnyWidget)


@pytest.mark.parametrize("static", [False, True])
def test_closing_leaves_no_widget_behind(static):
    before = set(_instances)
    User(static).pane.close()
    assert set(_instances) <= before
