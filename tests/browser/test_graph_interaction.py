"""Finding one's way in the graph, saving it and cutting it, in real JupyterLab."""

import struct
from xml.etree import ElementTree

import pytest

from tests.browser.test_graph import drawn, open_graph, painted_rect
from tests.graphs import write_units
from tests.support import copy_case

pytestmark = pytest.mark.browser


def inspect(notebook, case):
    copy_case(case, notebook.folder)
    widget = notebook.inspect(case.partition("/")[2])
    return widget.locator(".ckpt-graph-pane"), drawn(widget)


def find(pane, text):
    search = pane.get_by_placeholder("Find a node")
    search.fill(text)
    search.press("Enter")


def saved(view, kind):
    view.get_by_role("button", name="Save the drawing").click()
    with view.page.expect_download() as download:
        view.get_by_role("button", name=f"Save as {kind}").click()
    return download.value.path().read_bytes()


def test_the_minimap_moves_the_view_and_the_whole_drawing_is_saved(notebook, expect):
    view = open_graph(notebook, static=False)
    mouse, area = notebook.page.mouse, painted_rect(view.locator(".minimap"))
    middle = area["x"] + area["width"] / 2
    mouse.move(middle, area["y"] + area["height"] / 2)
    mouse.down()
    expect(view.locator(".card.input")).to_have_count(0)
    mouse.move(middle, area["y"] + area["height"] - 5, steps=3)
    mouse.up()
    expect(view.locator(".card.output")).to_be_visible()

    svg = saved(view, "SVG")
    drawing = ElementTree.fromstring(svg)
    assert {"data", "inception30_dense0_fwd_output", "FullyConnected"} <= set(drawing.itertext())
    assert b"fill:rgb(" in svg and not any(word in svg for word in (b"var(", b"color(", b"color-mix", b"href"))
    width, height = struct.unpack(">II", saved(view, "PNG")[16:24])
    assert 8000 < height <= 16000
    assert width / height == pytest.approx(int(drawing.get("width")) / int(drawing.get("height")), rel=0.01)


def test_the_keyboard_walks_folds_and_traces(notebook, expect):
    _, view = inspect(notebook, "tensorflow/tf1_adam_ema")
    keyboard, focused, spoken = notebook.page.keyboard, view.locator(".card.focused"), view.get_by_role("status")
    view.locator(".card.scope", has_text="net/fc1").locator(".row").first.click()
    keyboard.press("ArrowDown")
    expect(focused).not_to_contain_text("net/fc1")
    keyboard.press("ArrowUp")
    expect(spoken).to_contain_text("Folded scope net/fc1")
    keyboard.press("Enter")
    expect(focused).to_contain_text("net/fc1/MatMul")
    keyboard.press("i")
    expect(view.locator(".card.dimmed", has_text="net/fc1/BiasAdd")).to_be_visible()
    expect(view.locator(".card.selected:not(.dimmed)")).to_contain_text("net/fc1/MatMul")
    keyboard.press("Escape")
    expect(view.locator(".card.dimmed")).to_have_count(0)
    keyboard.press("Enter")
    expect(focused).to_contain_text("+ net/fc1")
    expect(notebook.page.locator(".jp-Cell")).to_have_count(2)


def test_a_loop_opens_and_a_fix_is_marked_inside_it(notebook, expect):
    pane, view = inspect(notebook, "mxnet/control-flow")
    notebook.run("inspector.workspace.apply('cast', dtype='float16', names=['cell_bias'])")
    loop = view.locator(".card", has_text="_foreach0")
    expect(loop.locator(".tag.changed")).to_be_visible()
    loop.get_by_text("1 subgraph").click()
    expect(view.locator(".card", has=notebook.page.locator(".tag.changed"))).to_contain_text("FullyConnected")
    pane.get_by_role("button", name="Model", exact=True).click()
    expect(view.locator(".card.selected")).to_contain_text("_foreach0")


def test_a_finding_is_a_badge_and_a_cut_is_previewed(notebook, expect):
    pane, view = inspect(notebook, "mxnet/psp-fixed-size")
    notebook.run("inspector.workspace.set_input('data', (1, 3, 100, 100))")
    find(pane, "psp_concat0")
    expect(view.locator(".card.failed .badge.error")).to_be_visible()

    name = notebook.evaluate("next(n.name for n in inspector.checkpoint.graph.nodes if n.op == 'Activation')")
    find(pane, name)
    expect(view.locator(".card.selected")).to_contain_text("Activation")
    pane.get_by_role("button", name="Use as output").click()
    expect(view.locator(".card.selected .tag.chosen")).to_be_visible()
    pane.get_by_role("button", name="Preview the cut").click()
    expect(pane).to_contain_text("Would lose: The tensors")
    expect(view.locator(".card.dimmed").first).to_be_visible()
    pane.get_by_role("button", name="Cut the graph").click()
    expect(view.locator(".card.output")).to_be_visible()
    expect(view.locator(".badge.error")).to_have_count(0)
    assert notebook.evaluate("[step.options for step in inspector.checkpoint.recipe]") == [{"outputs": [name]}]


def test_a_searched_layer_is_previewed_by_a_double_click_and_stays_selected(notebook, expect):
    widget = notebook.inspect(write_units(notebook.folder, 6).name)
    pane, view, heading = widget.locator(".ckpt-graph-pane"), drawn(widget), widget.locator(".ckpt-graph-details b")
    find(pane, "stage3_conv4")
    expect(heading.first).to_have_text("Convolution")
    pane.get_by_role("button", name="Use as output").click()
    preview, cut = (pane.get_by_role("button", name=name) for name in ("Preview the cut", "Cut the graph"))
    preview.hover()
    place = preview.bounding_box()
    preview.dblclick()
    expect(cut).to_be_in_viewport()
    assert preview.bounding_box() == place
    view.scroll_into_view_if_needed()  # the notebook may have scrolled on to its next cell
    expect(view.locator(".card.selected")).to_be_in_viewport()
    assert not notebook.evaluate("inspector.workspace.can_undo")

    cut.click()
    expect(view.locator(".card.output")).to_have_text("resnetv10_stage3_conv4_fwd_output")
    expect(heading.first).to_have_text("Convolution")
    widget.get_by_role("button", name="Undo").click()
    expect(view.locator(".card", has_text="stage3_relu4")).to_be_visible()
    expect(heading.first).to_have_text("Convolution")
    expect(view.locator(".row.picked")).to_have_count(0)


def test_search_finds_a_weight_of_an_onnx_layer_and_is_reset_by_opening(notebook, expect):
    pane, view = inspect(notebook, "onnx/onnx_external_data")
    name = notebook.evaluate("list(inspector.checkpoint.tensors)[-1]")
    find(pane, name)
    expect(view.locator(".row.picked")).to_have_count(1)
    assert notebook.evaluate("inspector.workspace.selection.names") == (name,)

    notebook.run(f"inspector.workspace.open({write_units(notebook.folder, 2).name!r})")
    expect(pane.get_by_placeholder("Find a node")).to_have_value("")
