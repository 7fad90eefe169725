"""The frame around the panes: its size, splitters, full screen, keys and names."""

import json
import re

import pytest

from tests.support import copy_case

pytestmark = pytest.mark.browser

TABS = ("Model", "Findings", "Fixes", "Layers", "Compare", "History", "Export")
NOTEBOOK = "jupyterapp.shell.currentWidget"


@pytest.fixture
def widget(notebook):
    copy_case("mxnet/sparse-linear", notebook.folder)
    widget = notebook.inspect("sparse-linear")
    widget.locator("[data-ckpt-graph=drawn]").wait_for()
    widget.get_by_role("gridcell", name="weight", exact=True).wait_for()
    return widget


def test_the_first_screen_has_verdicts_a_fix_the_graph_and_a_row(widget):
    frame = widget.bounding_box()
    assert frame["width"] < 1000  # the sidebar is open
    assert frame["height"] <= 700
    parts = [
        widget.get_by_role("button", name=re.compile("Gluon")).first,
        widget.locator(".ckpt-verdicts").get_by_role("button", name="Densify"),
        widget.locator("[data-ckpt-graph=drawn]").get_by_text("softmax", exact=True),
        widget.get_by_role("gridcell", name="weight", exact=True),
    ]
    for part in parts:
        box = part.bounding_box()
        assert frame["y"] < box["y"] < box["y"] + box["height"] <= frame["y"] + 600
    assert widget.evaluate("widget => widget.scrollHeight <= widget.clientHeight")


def test_splitters_follow_the_pointer_and_the_keys(notebook, widget):
    graph, table, mouse = widget.locator(".ckpt-graph-side"), widget.locator(".ckpt-table-side"), notebook.page.mouse
    width, height = graph.bounding_box()["width"], table.bounding_box()["height"]
    across = widget.get_by_role("separator", name="Width of the graph")
    bar = across.bounding_box()
    mouse.move(bar["x"] + 5, bar["y"] + 100)
    mouse.down()
    mouse.move(bar["x"] + 155, bar["y"] + 100)
    mouse.up()
    assert graph.bounding_box()["width"] == pytest.approx(width + 150, abs=2)
    across.dblclick()
    assert graph.bounding_box()["width"] == pytest.approx(width, abs=2)

    widget.get_by_role("separator", name="Height of the table").press("ArrowDown")
    assert table.bounding_box()["height"] > height + 10


def test_full_screen_gives_the_graph_the_room(notebook, widget):
    before = widget.locator("[data-ckpt-graph=drawn]").bounding_box()
    widget.get_by_role("button", name="Full screen").click()
    leave = widget.get_by_role("button", name="Leave full screen")
    leave.wait_for()
    assert widget.bounding_box() == {"x": 0, "y": 0, **notebook.page.viewport_size}
    after = widget.locator("[data-ckpt-graph=drawn]").bounding_box()
    assert after["width"] > before["width"] + 100
    assert after["height"] > before["height"] + 100
    leave.click()
    notebook.page.wait_for_function("!document.fullscreenElement")


def test_narrow_the_graph_and_the_table_take_turns(notebook, widget):
    from playwright.sync_api import expect

    notebook.resize(900, 768)
    expect(widget.get_by_role("grid")).to_be_hidden()
    widget.get_by_role("button", name="Table", exact=True).click()
    expect(widget.get_by_role("grid")).to_be_visible()
    expect(widget.locator("[data-ckpt-graph=drawn]")).to_be_hidden()
    assert widget.evaluate("widget => widget.scrollWidth <= widget.clientWidth")


def test_keys_stay_in_the_widget_and_the_notebook_can_still_be_saved(notebook, widget):
    page = notebook.page
    for control in (widget.get_by_role("tab", name="Model"), widget.get_by_role("button", name="Full screen")):
        control.focus()
        for key in ("m", "b", "x", "d", "d", "ArrowDown"):
            page.keyboard.press(key)
        assert widget.evaluate("widget => widget.contains(document.activeElement)")
    assert page.evaluate(f"{NOTEBOOK}.content.widgets.map(cell => cell.model.type)") == ["code", "code"]

    page.keyboard.press("Control+s")
    page.wait_for_function(f"!{NOTEBOOK}.context.model.dirty")
    assert "%ckpt sparse-linear" in json.dumps(json.loads(notebook.path.read_text(encoding="utf-8"))["cells"])


def test_the_tabs_are_worked_by_keys(notebook, widget):
    from playwright.sync_api import expect

    widget.get_by_role("tab", name="Model").focus()
    notebook.page.keyboard.press("ArrowRight")
    notebook.page.keyboard.press("Enter")
    expect(widget.get_by_role("tab", name="Findings")).to_have_attribute("aria-selected", "true")


def test_the_focus_stays_in_the_widget_when_a_pressed_button_goes(notebook, widget):
    from playwright.sync_api import expect

    fix = widget.locator(".ckpt-verdicts").get_by_role("button", name="Densify")
    fix.press("Enter")
    expect(fix).to_have_count(0)
    expect(widget.locator(":focus")).to_be_visible()


def test_every_control_has_a_name(widget):
    from playwright.sync_api import expect

    nameless = re.compile(r"- (button|textbox|combobox|listbox|checkbox|slider|spinbutton|img|grid)\b(?! \")")
    widget.get_by_role("gridcell", name="weight", exact=True).click()
    widget.locator(".ckpt-details-side img").first.wait_for()
    widget.get_by_role("button", name="Open…").click()
    for name in TABS:
        tab = widget.get_by_role("tab", name=name)
        tab.click()
        expect(tab).to_have_attribute("aria-selected", "true")
        for _ in range(20):  # a control is named in the frame after the one in which it arrives
            widget.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            lines = widget.aria_snapshot().splitlines()
            if not (unnamed := [line for line in lines if nameless.search(line)]):
                break
        assert any("- tablist" in line for line in lines)
        assert not unnamed, name


def test_dropdown_arrows_take_the_text_colour_in_the_dark_theme(notebook, widget):
    notebook.set_theme("Dark")
    widget.get_by_role("tab", name="Export").click()
    style = "select => { const {color, backgroundImage} = getComputedStyle(select); return [color, backgroundImage] }"
    colour, arrow = widget.locator(".widget-dropdown select:visible").first.evaluate(style)
    assert colour.startswith(("rgb(255", "rgba(255"))
    assert colour in arrow


def test_views_that_are_slow_to_start_still_hear_the_kernel(notebook):
    from playwright.sync_api import expect

    # anywidget gives a script two seconds to load. Here that time is up at once.
    notebook.page.evaluate("""() => {
        const timeout = AbortSignal.timeout;
        AbortSignal.timeout = () => ({addEventListener: (_, abort) => abort()});
        window.restoreTimeout = () => AbortSignal.timeout = timeout;
    }""")
    try:
        copy_case("mxnet/sparse-linear", notebook.folder)
        widget = notebook.inspect("sparse-linear")
        views = widget.locator("[data-ckpt-graph=drawn]"), widget.get_by_role("grid")
        for view in views:
            expect(view).to_contain_text("row_sparse")
        widget.get_by_label("np-shape", exact=True).check()
        for view in views:
            expect(view).not_to_contain_text("row_sparse")
    finally:
        notebook.page.evaluate("void restoreTimeout()")
