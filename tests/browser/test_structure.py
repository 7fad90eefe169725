"""The picture of a file with no graph, and the Layers tab."""

import re
import shutil

import numpy as np
import pytest

from tests.named_models import transformer
from tests.support import FIXTURES, copy_case

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

# The words of a table that lie on more than one line. A name may wrap only where it has a <wbr>.
BROKEN_WORDS = r"""table => {
    const walker = document.createTreeWalker(table, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) {
        const range = document.createRange();
        range.selectNodeContents(walker.currentNode);
        if (range.getClientRects().length > 1) broken.push(walker.currentNode.data);
    }
    return broken;
}"""


def open_transformer(notebook, **odd):
    np.savez(notebook.folder / "model.npz", **transformer() | odd)
    return notebook.inspect("model.npz")


def block(widget, name):
    return widget.get_by_role("treeitem", name=re.compile(f"^{name}"))


def open_layers(widget):
    widget.get_by_role("tab", name="Layers").click()
    return widget.get_by_role("grid", name="Layers")


def test_a_block_filters_the_table_and_a_row_lights_its_block(notebook):
    widget = open_transformer(notebook, **{"model.layers.3.mlp.up_proj.weight": np.full((64, 32), np.nan, "float32")})
    table = widget.locator(".ckpt-table-side")
    expect(block(widget, "up_proj")).to_contain_text("NaN")
    assert widget.get_by_role("tree").evaluate("tree => tree.scrollHeight <= tree.clientHeight")
    block(widget, "q_proj").click()
    expect(table.get_by_role("gridcell", name="layers.0.self_attn.q_proj")).to_be_visible()
    expect(table.get_by_role("gridcell", name="lm_head")).to_have_count(0)
    block(widget, "All").get_by_text("Show all").click()
    table.get_by_role("gridcell", name="lm_head").click()
    expect(widget.get_by_role("treeitem", selected=True)).to_have_text(re.compile("^lm_head"))
    block(widget, "layers ").get_by_title("Unfold the series").click()
    expect(block(widget, "layers.11,")).to_be_visible()


def test_the_structure_works_with_the_keyboard(notebook):
    widget, keyboard = open_transformer(notebook), notebook.page.keyboard
    block(widget, "All").focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(block(widget, "layers.11,")).to_be_visible()
    expect(block(widget, "layers ")).to_be_focused()
    for key in ("ArrowRight", "ArrowRight", "Space"):
        keyboard.press(key)
    expect(block(widget, "layers.0,")).to_have_attribute("aria-expanded", "true")
    expect(block(widget, "layers.0,")).to_have_attribute("aria-selected", "true")
    assert notebook.evaluate("inspector.workspace.subset.label") == "model.layers.0"
    keyboard.press("Escape")
    expect(widget.get_by_role("treeitem", selected=True)).to_have_count(0)
    expect(block(widget, "layers.0,")).to_be_focused()
    assert notebook.evaluate("inspector.workspace.subset") is None


def test_a_layers_row_selects_its_node_by_pointer_and_keyboard(notebook):
    copy_case("tvm/graph-executor", notebook.folder)
    widget = notebook.inspect("graph-executor")
    rows = open_layers(widget).locator("tbody tr")
    rows.first.click()
    expect(widget.get_by_role("tab", name="Model")).to_have_attribute("aria-selected", "true")
    assert notebook.evaluate("inspector.workspace.selection.node") == 3
    open_layers(widget)
    rows.first.focus()
    notebook.page.keyboard.press("ArrowDown")
    notebook.page.keyboard.press("Enter")
    expect(widget.get_by_role("tab", name="Model")).to_have_attribute("aria-selected", "true")
    assert notebook.evaluate("inspector.workspace.selection.node") == 5
    expect(widget.locator(":focus")).to_be_visible()


def test_layers_fills_its_page_and_breaks_no_word_or_number_at_800_pixels(notebook):
    copy_case("mxnet/psp-fixed-size", notebook.folder)
    notebook.resize(800, 768)
    widget = notebook.inspect("psp-fixed-size")
    table = open_layers(widget)
    widget.get_by_role("checkbox", name="All operators").check()
    expect(table.get_by_role("gridcell", name="Activation").first).to_be_attached()
    assert table.evaluate(BROKEN_WORDS) == []
    notebook.resize(1366, 768)
    notebook.page.wait_for_function("() => document.querySelector('.ckpt-layers').clientWidth > 800")
    assert widget.locator(".ckpt-layers").evaluate("page => page.scrollHeight <= page.clientHeight")
    table_box, page_box = (widget.locator(part).bounding_box() for part in (".ckpt-ledger", ".ckpt-layers"))
    assert table_box["height"] > 0.6 * page_box["height"]


def test_layers_of_a_tvm_graph_alone_are_unknown(notebook):
    document = shutil.copy(FIXTURES / "tvm/graph-executor/model.json", notebook.folder / "alone.json")
    document.write_text(re.sub(r'"p(\d)"', r'"fc\1_weight_OI8o"', document.read_text()))
    widget = notebook.inspect("alone.json")
    assert notebook.evaluate("list(inspector.workspace.inference.inputs)") == ["data"]
    expect(open_layers(widget).locator("tfoot .ckpt-figure").first).to_have_text("unknown")
