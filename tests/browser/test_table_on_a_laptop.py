"""The table in the room that a laptop gives it, by the steps that a user takes."""

import json

import numpy as np
import pytest

from tests.mxnet.building import write_params

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

KERNEL = np.ones((512, 512, 3, 3), np.int8)  # the widest shape in ResNet-18
LONGEST_NAMES = {
    "gluon": ["arg:resnetv10_stage4_conv4_weight", "aux:resnetv10_stage4_batchnorm4_running_mean"],
    "pytorch": ["module.layer4.1.conv2.weight", "module.layer4.0.downsample.1.num_batches_tracked"],
    "onnx": ["resnetv15_stage4_conv4_weight", "resnetv15_stage4_batchnorm4_running_mean"],
}


def save(notebook, file, names):
    np.savez(notebook.folder / file, **{name: np.arange(size + 2.0) for size, name in enumerate(names)})


def names_in(widget):
    return widget.locator(".ckpt-table-row > :first-child")


def button(widget, name):
    return widget.locator(".ckpt-table-pane").get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize("names", LONGEST_NAMES.values(), ids=LONGEST_NAMES)
def test_no_resnet_name_is_cut_and_six_rows_show(notebook, names):
    others = {f"{names[0]}{n}": np.ones(2, np.float32) for n in range(9)}
    write_params(notebook.folder / "m.params", {names[0]: KERNEL, names[1]: np.ones(512, np.float32), **others})
    widget = notebook.inspect("m.params")
    cells = names_in(widget)
    expect(cells.nth(1)).to_have_text(names[1].removeprefix("aux:"))
    expect(cells.nth(5)).to_be_in_viewport(ratio=1)
    is_cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.textContent)"
    assert widget.locator(".ckpt-table, .ckpt-table-row > *").evaluate_all(is_cut) == []


def test_a_long_name_loses_its_common_start_and_then_its_middle(notebook):
    start = "base_model.model.diffusion_model.encoder.transformer_blocks_with_a_long_name."
    save(notebook, "m.npz", [f"{start}up.weight", f"{start}down.{'inner.' * 30}to_q.weight"])
    cells = names_in(notebook.inspect("m.npz"))
    expect(cells.first).to_have_text("…up.weight")
    expect(cells.first).to_have_accessible_name(f"{start}up.weight")
    assert cells.last.inner_text().startswith("…down.") and cells.last.inner_text().endswith(".to_q.weight")


def test_a_column_with_one_value_is_one_click_away(notebook):
    save(notebook, "m.npz", "ab")
    widget = notebook.inspect("m.npz")
    expect(widget.locator(".ckpt-table-count")).to_have_text("2 tensors · all float64, dense")
    expect(widget.get_by_role("columnheader")).to_have_text(["name", "shape", "size"])
    button(widget, "All columns").click()
    assert "storage type" in button(widget, "stype").get_attribute("title")
    assert "MXNet" in button(widget, "collection").get_attribute("title")


def test_a_row_keeps_letters_from_the_notebook_and_lets_it_be_saved(notebook):
    save(notebook, "saved_from_a_row.npz", "ab")
    names_in(notebook.inspect("saved_from_a_row.npz")).first.click()
    notebook.page.keyboard.press("b")  # which would add a cell
    with notebook.page.expect_response(lambda reply: reply.request.method == "PUT" and "test.ipynb" in reply.url):
        notebook.page.keyboard.press("ControlOrMeta+s")
    assert "saved_from_a_row" in str(json.loads(notebook.path.read_text(encoding="utf-8"))["cells"])
    expect(notebook.page.locator(".jp-Cell")).to_have_count(2)


def test_a_search_and_a_sort_outlive_a_fix_but_not_the_checkpoint(notebook):
    save(notebook, "m.npz", ["a.weight", "a.bias", "b.weight", "c.weight"])
    save(notebook, "other.npz", "xy")
    widget = notebook.inspect("m.npz")
    search = widget.get_by_placeholder("Search names")
    search.fill("*weight")
    button(widget, "size").click()
    expect(names_in(widget)).to_have_text(["c.weight", "b.weight", "a.weight"])
    notebook.run("inspector.workspace.apply('drop', names=['b.weight'])")
    expect(names_in(widget)).to_have_text(["c.weight", "a.weight"])
    notebook.run("inspector.workspace.open('other.npz')")
    expect(names_in(widget)).to_have_text(["x", "y"])
    expect(search).to_have_value("")


def test_the_count_of_nan_tensors_and_a_subset_narrow_the_table(notebook):
    np.savez(notebook.folder / "m.npz", fine=[1.0], one=[np.nan], two=[np.nan, np.inf])
    widget = notebook.inspect("m.npz")
    button(widget, "Statistics").click()
    button(widget, "NaN/inf").click()
    expect(names_in(widget)).to_have_text(["two", "one", "fine"])
    button(widget, "2 with NaN/inf").click()
    expect(names_in(widget)).to_have_text(["two", "one"])
    subset = "Subset('stage1', frozenset(['one', 'fine']))"
    notebook.run(f"from ckpt_inspector.workspace import Subset; inspector.workspace.narrow_table({subset})")
    expect(names_in(widget)).to_have_text(["one"])
    widget.locator(".ckpt-table-chip").get_by_text("stage1").click()
    expect(names_in(widget)).to_have_text(["two", "one"])


def test_no_two_buttons_read_alike(notebook):
    save(notebook, "m.npz", "ab")
    widget = notebook.inspect("m.npz")
    names_in(widget).first.click()
    button(widget, "Tools").click()
    expect(widget.get_by_role("button").filter(has_text="CSV")).to_have_text(["Download CSV", "Save CSV on the server"])
    expect(widget.get_by_role("button", name="Values", exact=True)).to_have_count(1)
