import pytest

pytestmark = pytest.mark.browser

SETUP = """
import ipywidgets
from ckpt_inspector.ui.inspector import _stylesheet
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.ui.table.pane import TablePane
from ckpt_inspector.views.table.rows import TableRows
from ckpt_inspector.ui.tensor.pane import TensorPane
from ckpt_inspector.workspace.worker import Worker

def table(names):
    return TableRows([Tensor(name=name, shape=(3, 4), dtype="float32") for name in names])

def opened(names, static=False):
    pane = TablePane(static)
    pane.on_select(calls.append)
    pane.show(table(names))
    return pane

def framed(pane):
    pane.layout.flex, pane.layout.min_height = "1 1 0", "0"
    return ipywidgets.VBox([_stylesheet(), pane], layout={"height": "260px"}).add_class("ckpt-inspector")

calls = []
"""


def cell(scope, name):
    return scope.get_by_role("gridcell", name=name, exact=True)


def test_a_large_table_scrolls_sorts_filters_and_selects(notebook, expect):
    notebook(SETUP, "pane = opened(f'w{index}' for index in range(100_000)); framed(pane)", "framed(pane)")
    grid, twin = notebook.output.get_by_role("grid").first, notebook.output.get_by_role("grid").nth(1)
    footer = notebook.output.locator(".ckpt-table-count").first

    cell(grid, "w2").click()
    cell(grid, "w4").click(modifiers=["Shift"])
    cell(grid, "w0").click(modifiers=["ControlOrMeta"])
    expect(footer).to_contain_text("4 selected")
    assert notebook.evaluate("calls[-1]") == ["w0", "w2", "w3", "w4"]
    expect(twin.get_by_role("row", selected=True)).to_have_count(4)

    for key in ("End", "ArrowUp"):
        notebook.page.keyboard.press(key)
    expect(grid.get_by_role("row", selected=True)).to_contain_text("w99998")
    expect(cell(grid, "w99999")).to_be_in_viewport()
    expect(cell(twin, "w0")).to_be_in_viewport()
    assert grid.get_by_role("row").count() < 30

    notebook.run("calls.clear(); pane.select(['w54321'])")
    expect(cell(grid, "w54321")).to_be_in_viewport()
    notebook.run("pane.show(table(f'w{index}' for index in range(1, 100_000)))")
    expect(grid).to_have_attribute("aria-rowcount", "100000")
    expect(grid.get_by_role("row", selected=True)).to_contain_text("w54321")

    for order in ("ascending", "descending"):
        grid.get_by_role("button", name="name").click()
        expect(grid.get_by_role("columnheader").first).to_have_attribute("aria-sort", order)
    expect(grid.get_by_role("gridcell").first).to_have_text("w99999")

    notebook.output.get_by_placeholder("Search names").first.fill("w1234")
    expect(footer).to_contain_text("11 of 99,999 tensors")
    expect(grid.get_by_role("gridcell").first).to_have_text("w12349")
    assert notebook.evaluate("calls") == []


def test_the_stock_table_sorts_and_selects(notebook, expect):
    notebook(SETUP, "pane = opened([f'w{index}' for index in range(150, 0, -1)], static=True); framed(pane)")
    options = notebook.output.get_by_role("listbox").get_by_role("option")
    notebook.output.get_by_role("button", name="name").click()
    expect(options.first).to_contain_text("w1 ")
    options.nth(1).click()
    options.nth(3).click(modifiers=["ControlOrMeta"])
    expect(notebook.output.get_by_text("2 selected")).to_be_visible()
    assert notebook.evaluate("calls[-1]") == ["w4", "w2"]
    notebook.run("pane.select(['w120'])")
    expect(notebook.output.get_by_role("option", name="w120", selected=True)).to_be_in_viewport()


def test_names_stay_text(notebook, expect):
    name = r"<img src=x> $a^2$ \(b\)"
    show = f"pane = TensorPane(Worker()); pane.show(Tensor(name={name!r}, shape=None, dtype=None)); framed(pane)"
    notebook(SETUP, show, f"framed(opened([{name!r}]))")
    expect(cell(notebook.output, name)).to_be_visible()
    expect(notebook.output.locator(".ckpt-tensor")).to_contain_text(name)
    expect(notebook.output.locator("img, mjx-container")).to_have_count(0)
