"""The Compare tab, in real JupyterLab."""

import json
import shutil

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import write_params
from tests.support import FIXTURES, ROOT

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect


def test_the_run_leads_to_the_first_nan_and_to_what_changed(notebook):
    for epoch, weight in enumerate([[1, 2], [1, 5], [np.nan, 5], [np.nan, np.nan]], 1):
        write_params(notebook.folder / f"run-{epoch:04}.params", {"fc_weight": weight, "fc_bias": [0.5]})
    out = notebook("%load_ext ckpt_inspector", "%ckpt run-0001.params").output
    out.get_by_role("tab", name="Compare").click()
    tab = out.locator(".ckpt-compare")
    tab.get_by_role("button", name="Check run").click()
    expect(tab.get_by_text("bad values is run-0003: fc_weight has 1 NaN.")).to_be_visible()
    expect(tab.locator(".ckpt-run img")).to_be_visible()

    expect(tab.locator(".ckpt-step")).to_contain_text("run-0003")
    tab.get_by_role("slider").press("ArrowLeft")
    expect(tab.locator(".ckpt-step")).to_contain_text("run-0002")
    tab.get_by_role("button", name="Compare with step").click()
    expect(tab).to_contain_text("1 changed 1 same")
    tab.get_by_role("option", name="fc_weight").click()
    expect(tab.locator(".ckpt-differences img")).to_be_visible()

    tab.get_by_role("button", name="Open step").click()
    expect(tab.locator(".ckpt-step")).to_contain_text("2 of 4, open")
    expect(tab).to_be_visible()

    tab.get_by_role("slider").press("End")
    expect(tab.locator(".ckpt-step")).to_contain_text("run-0004")
    tab.get_by_role("button", name="Open step").click()
    expect(tab.locator(".ckpt-step")).to_contain_text("4 of 4, open")
    tab.get_by_role("button", name="Check run").click()
    tab.get_by_role("button", name="Open last sound step").click()
    expect(tab.locator(".ckpt-step")).to_contain_text("2 of 4, open")
    out.get_by_role("tab", name="Model").click()
    expect(out.locator(".ckpt-tensor [data-stat=max]")).to_have_text("5")


def compare_tab(notebook, name):
    widget = notebook.inspect(name)
    widget.get_by_role("tab", name="Compare").click()
    return widget.locator(".ckpt-compare")


def compare_with(tab, path):
    tab.get_by_placeholder("Path of another checkpoint").fill(path)
    tab.get_by_role("button", name="Compare", exact=True).click()


def test_the_list_names_the_files_stays_put_and_takes_keys(notebook):
    write_params(notebook.folder / "new.params", {"a": [9], "b": [5], "mean": [2], "extra": [1]})
    write_params(notebook.folder / "old.params", {"a": [1], "b": [1], "mean": [1]})
    compare_with(tab := compare_tab(notebook, "new.params"), "old.params")
    expect(tab).to_contain_text("1 only in new.params")
    rows, picked = tab.get_by_role("listbox"), tab.locator(".ckpt-picked b")
    place = rows.bounding_box()
    rows.get_by_role("option", name="up to 8").click()
    expect(tab.locator(".ckpt-picked img")).to_be_visible()
    assert rows.bounding_box() == place
    assert tab.evaluate("page => page.scrollHeight <= page.clientHeight")
    for key, name in (("ArrowDown", "b"), ("m", "mean")):
        notebook.page.keyboard.press(key)
        expect(picked).to_have_text(name)
        expect(rows).to_be_focused()


def test_damage_is_shown_and_a_failure_clears_the_last_result(notebook):
    write_params(whole := notebook.folder / "whole.params", {"a": [1, 2], "b": [3]})
    (notebook.folder / "cut.params").write_bytes(whole.read_bytes()[:60])
    compare_with(tab := compare_tab(notebook, "whole.params"), "cut.params")
    expect(tab.get_by_role("alert")).to_contain_text("cut short")
    expect(tab).not_to_contain_text("only in")
    compare_with(tab, "absent.params")
    expect(tab.get_by_role("alert")).to_contain_text("no such file")
    expect(tab.get_by_role("listbox")).to_be_hidden()
    compare_with(tab, "whole.params")
    expect(tab.get_by_text("No tensor differs.")).to_be_visible()
    expect(tab.get_by_role("alert")).to_have_count(0)


def test_two_lfs_pointers_are_not_the_same(notebook):
    for name in "ab":
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name * 64}\nsize 1000\n"
        (notebook.folder / f"{name}-0001.params").write_text(pointer)
        shutil.copy(FIXTURES / "mxnet" / "sparse-linear" / "model-symbol.json", notebook.folder / f"{name}-symbol.json")
    compare_with(tab := compare_tab(notebook, "a-symbol.json"), "b-symbol.json")
    expect(tab.get_by_role("alert")).to_contain_text(["LFS", "LFS"])
    expect(tab).not_to_contain_text("No tensor differs")


def test_steps_are_in_numeric_order(notebook):
    for step in (9, 10, 100):
        ci.load({"w": np.float32([step])}).export(notebook.folder / f"step_{step}.pt")
    tab = compare_tab(notebook, "step_9.pt")
    expect(tab.locator(".ckpt-step")).to_contain_text("step_9 1 of 3")
    tab.get_by_role("slider").press("ArrowRight")
    expect(tab.locator(".ckpt-step")).to_contain_text("step_10 2 of 3")


def test_a_long_comparison_is_cancelled(notebook):
    count = 1 << 36  # of bytes, in files with holes that take no room
    header = json.dumps({"w": {"dtype": "U8", "shape": [count], "data_offsets": [0, count]}}).encode()
    for name in "ab":
        with (notebook.folder / f"{name}.safetensors").open("wb") as file:
            file.write(len(header).to_bytes(8, "little") + header)
            file.truncate(file.tell() + count)
    tab = compare_tab(notebook, "a.safetensors")
    notebook.run("inspector.workspace.check_values(False)")
    compare_with(tab, "b.safetensors")
    expect(tab).to_contain_text("of 64")
    tab.get_by_role("button", name="Cancel").click()
    expect(tab).to_contain_text("Cancelled.")
    assert notebook.evaluate("inspector.workspace.errands.wait(5)")
    expect(tab).not_to_contain_text("against")


def test_running_both_selects_the_node_that_parts_and_mends_it(notebook):
    for name in ("face", "port"):
        shutil.copytree(ROOT / "notebooks" / "samples" / name, notebook.folder / name)
    tab = compare_tab(notebook, "port/port.onnx")
    tab.get_by_placeholder("Path of another checkpoint").fill("face")
    tab.get_by_placeholder("Path of an .npz").fill("port/batch.npz")
    tab.get_by_role("button", name="Run both").click()
    expect(tab.locator(".card.tint-origin.selected")).to_contain_text("conv4")
    expect(tab.locator(".ckpt-lit")).to_be_in_viewport()
    assert tab.evaluate("page => page.scrollHeight <= page.clientHeight")

    tab.get_by_role("option", name="conv2.out").click()
    expect(tab.locator(".card.tint-sound.selected")).to_contain_text("conv2")
    expect(tab.locator(".ckpt-lit")).to_contain_text("conv2.out")
    tab.get_by_role("button", name="Show in Model").click()
    expect(notebook.output.locator(".ckpt-explorer .card.tint-sound.selected")).to_contain_text("conv2")

    notebook.output.get_by_role("tab", name="Compare").click()
    tab.get_by_role("button", name="Transpose conv4.w1").click()
    expect(tab).to_contain_text("Run it again")
    tab.get_by_role("button", name="Run both").click()
    expect(tab.locator(".ckpt-value-verdict .ckpt-safe")).to_contain_text("agree")
