"""The graph pane in real JupyterLab."""

import pytest

from tests.graphs import write_symbol, write_units
from tests.support import copy_case

pytestmark = pytest.mark.browser

RECORD = """
from ckpt_inspector.ui.graph.pane import GraphPane

def descendants(widget):
    return [widget, *(inner for child in getattr(widget, "children", ()) for inner in descendants(child))]

pane = next(widget for widget in descendants(inspector) if isinstance(widget, GraphPane))
ckpt = inspector.checkpoint
names = [node.name for node in ckpt.graph.nodes]
last_weight = max(i for i, name in enumerate(names) if name.endswith("dense0_weight"))
picked = []
pane.on_select(lambda node, tensor: picked.append((names[node], tensor)))
"""


def drawn(widget, static=False):
    view = widget.locator(f".ckpt-graph-{'picture' if static else 'canvas'}[data-ckpt-graph=drawn]")
    view.wait_for()
    return view


def open_graph(notebook, static):
    """Inception v3. The kernel has its graph's `pane`, and the list of what was `picked` there."""
    path = write_symbol("inceptionv3", notebook.folder)
    view = drawn(notebook.inspect(path.name + " --static" * static), static)
    notebook.run(RECORD)
    return view


def painted_rect(locator):
    """Where an element is after the next paint. Painting replaces elements, so it is looked up afresh."""
    locator.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return locator.bounding_box()


def test_click_pan_zoom_and_select(notebook, expect):
    view = open_graph(notebook, static=False)
    page, details = notebook.page, notebook.output.locator(".ckpt-graph-details")
    first = view.locator(".card.layer").first
    expect(view.locator(".card.input")).to_be_in_viewport(ratio=1)
    assert view.locator(".card").count() < 20

    first.locator(".title").click()
    expect(details).to_contain_text("num_filter")
    view.get_by_text("gamma").first.click()
    expect(details).to_contain_text("Used by")
    (operator, weight), (parameter, gamma) = notebook.evaluate("picked")
    assert operator.endswith("conv0_fwd") and weight.endswith("conv0_weight")
    assert parameter == gamma and gamma.endswith("batchnorm0_gamma")

    before = painted_rect(first)
    page.mouse.move(before["x"] + 20, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 60, before["y"] + 50, steps=3)
    page.mouse.up()
    dragged = painted_rect(first)
    assert (dragged["x"] - before["x"], dragged["y"] - before["y"]) == pytest.approx((40, 30), abs=1)
    assert notebook.evaluate("len(picked)") == 2

    wheel_is_left_alone = "svg => svg.dispatchEvent(new WheelEvent('wheel', {deltaY: 100, cancelable: true}))"
    assert view.locator(".drawing").evaluate(wheel_is_left_alone)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    zoomed = painted_rect(first)
    assert zoomed["width"] > 1.2 * dragged["width"]

    notebook.run("pane.show(ckpt.graph, {})")
    assert painted_rect(first)["y"] == pytest.approx(zoomed["y"], abs=1)

    page.keyboard.press("Shift+ArrowUp")
    assert painted_rect(first)["y"] > zoomed["y"] + 50

    page.keyboard.press("b")  # the notebook's shortcut for a new cell
    view.get_by_role("button", name="Fit").click()
    expect(view.locator(".blocks.output")).to_be_in_viewport()
    expect(view.locator(".blocks.input")).to_be_in_viewport()
    expect(page.locator(".jp-Cell")).to_have_count(2)

    notebook.run("pane.select(last_weight)")
    expect(view.locator(".card.selected")).to_contain_text("FullyConnected")
    expect(view.locator(".row.picked")).to_be_in_viewport()
    assert notebook.evaluate("len(picked)") == 2


def test_the_static_picture_scrolls_to_the_picked_node(notebook, expect):
    view = open_graph(notebook, static=True)
    expect(view.locator(".card.input")).to_be_in_viewport()

    notebook.output.get_by_placeholder("Find a node").fill("dense0_weight")
    expect(notebook.output.locator(".ckpt-graph option")).to_have_count(2)
    notebook.output.locator(".ckpt-graph select").select_option(index=1)
    expect(view.locator(".card.selected")).to_be_in_viewport()
    assert notebook.evaluate("picked == [(names[last_weight], names[last_weight])]")

    frame = view.locator(".frame")
    expect(frame).to_have_css("scroll-snap-type", "none")
    frame.evaluate("frame => frame.scrollTo(frame.scrollLeft, 0)")
    expect(view.locator(".card.selected")).not_to_be_in_viewport()


def test_scopes_fold_in_place_and_plumbing_shows_on_request(notebook, expect):
    copy_case("tensorflow/tf1_adam_ema", notebook.folder)
    view = drawn(notebook.inspect("tf1_adam_ema"))
    layer = view.locator(".card.scope", has_text="net/fc1")
    expect(layer).to_contain_text("kernel5\N{MULTIPLICATION SIGN}6")
    expect(view.locator(".card.plumbing")).to_have_count(0)

    top = painted_rect(layer.locator(".title"))["y"]
    layer.locator(".title").click()
    product = view.locator(".card", has_text="net/fc1/MatMul")
    expect(product).to_be_visible()
    assert painted_rect(product.locator(".title"))["y"] == pytest.approx(top, abs=2)
    product.locator(".row.fold").click()
    expect(layer).to_be_visible()

    notebook.run("inspector.workspace.select_tensors(['net/fc2/bias'])")
    expect(view.locator(".card.scope.selected")).to_contain_text("net/fc2")
    expect(view.locator(".row.picked")).to_contain_text("bias")

    notebook.output.get_by_label("Show plumbing").check()
    notebook.output.get_by_placeholder("Find a node").fill("save/SaveV2/tensor_names")
    choice = notebook.output.locator(".ckpt-graph select")
    expect(choice.locator("option")).to_have_count(2)
    choice.select_option(index=1)
    expect(view.locator(".card.plumbing.selected")).to_contain_text("tensor_names")


def test_the_drawing_fills_its_side_at_every_size(notebook, expect):
    copy_case("tensorflow/tf1_adam_ema", notebook.folder)
    widget = notebook.inspect("tf1_adam_ema")
    view, side = drawn(widget), widget.locator(".ckpt-graph-side")

    def check():
        room, rect = side.bounding_box(), painted_rect(view)
        assert rect["width"] == pytest.approx(room["width"], abs=2)
        below_inputs = room["height"] - side.locator(".ckpt-inputs").bounding_box()["height"]
        assert below_inputs - 40 <= rect["height"] < below_inputs
        expect(view.locator(".card.input").first).to_be_in_viewport(ratio=1)
        return rect

    first = check()
    widget.get_by_role("separator", name="Width of the graph").press("ArrowRight")
    assert check()["width"] > first["width"]
    widget.locator(".lm-TabBar-tab", has_text="History").click()
    notebook.resize(1366, 1000)
    widget.locator(".lm-TabBar-tab", has_text="Model").click()
    assert check()["height"] > first["height"]
    expect(view.locator(".card.output").first).to_be_in_viewport(ratio=1)

    before = painted_rect(view)
    widget.get_by_text("Legend", exact=True).click()
    expect(widget.get_by_role("group", name="Legend").last).to_contain_text("normalisation")
    expect(widget.get_by_text("Leave a subgraph")).to_be_in_viewport()
    assert painted_rect(view) == before


def test_boxes_say_what_they_do_and_the_wheel_pans_in_full_screen(notebook, expect):
    view = open_graph(notebook, static=False)
    expect(view.locator(".card.layer").first).to_contain_text("3\N{MULTIPLICATION SIGN}3, stride 2")
    expect(view.locator(".card.activation").first).to_contain_text("relu")
    expect(view.locator(".drawing")).not_to_contain_text("…")

    notebook.output.get_by_role("button", name="Full screen").click()
    expect(notebook.output.get_by_role("button", name="Leave full screen")).to_be_visible()
    view.hover()
    notebook.page.mouse.wheel(0, 400)
    expect(view.locator(".card.input")).to_have_count(0)


def test_a_remark_about_many_nodes_leaves_the_minimap_readable(notebook, expect):
    view = open_graph(notebook, static=False)
    notebook.run(
        "from ckpt_inspector.core.findings import Finding\n"
        "inspector.wait()\n"
        "pane.show_findings([Finding('a', 'info', '', tuple(names)), Finding('b', 'error', '', ('data',))])"
    )
    expect(view.locator(".badge.info").first).to_be_visible()
    expect(view.locator(".minimap .dots.error")).to_be_visible()
    expect(view.locator(".minimap .dots.layer")).to_be_visible()
    expect(view.locator(".minimap .dots.info")).to_have_count(0)


def test_a_folded_box_counts_tensors(notebook, expect):
    view = drawn(notebook.inspect(write_units(notebook.folder, 200).name))
    expect(view.locator(".card.scope").first).to_contain_text("400 tensors")
