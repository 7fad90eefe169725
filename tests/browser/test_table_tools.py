"""The table's scopes, statistics and CSV, and background work, in whole inspectors."""

import pytest

pytestmark = pytest.mark.browser

SETUP = """
import threading
import numpy as np
import ckpt_inspector as ci
from ckpt_inspector.workspace import background_checks
from ckpt_inspector.core import progress

random = np.random.default_rng(0)
layers = [f"stage{s}_unit{u}_{kind}" for s in (1, 2, 3) for u in (1, 2) for kind in ("conv_weight", "bn_gamma")]
arrays = {name: random.normal(0, 0.02, (8, 4)).astype("float32") for name in layers} | {"=cmd()": np.arange(5)}
arrays["stage2_unit1_conv_weight"][0, 0] = np.nan
np.savez("net.npz", **arrays)
"""
# Every checkpoint counts as large, and its values are not read until the gate opens.
SLOW = """
gate, read, quick = threading.Event(), background_checks.stats_in_task, background_checks.QUICK_BYTES

def gated(tensor):
    while not gate.wait(0.05):
        progress.advance(0)
    return read(tensor)

background_checks.QUICK_BYTES, background_checks.stats_in_task = 0, gated
"""


@pytest.fixture
def slow_notebook(notebook):
    notebook.run(SETUP + SLOW)
    yield notebook
    notebook.run("background_checks.QUICK_BYTES, background_checks.stats_in_task = quick, read")  # the kernel is shared


def line(scope, name):
    return scope.locator(".ckpt-table-row").filter(has=scope.page.get_by_title(name, exact=True))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_scopes_search_csv_and_a_fix_for_the_selection(notebook, expect):
    notebook(SETUP, "inspector = ci.Inspector('net.npz'); inspector")
    output, keyboard = notebook.output, notebook.page.keyboard
    expect(output.locator(".ckpt-table-flawed")).to_contain_text("stage2_unit1_conv_weight")

    button(output, "Tools").click()
    output.get_by_label("Group by scope").check()
    expect(line(output, "stage1_")).to_contain_text("4 tensors512 B")
    line(output, "stage1_").click()
    expect(line(output, "stage1_unit1_")).to_have_attribute("aria-expanded", "false")
    keyboard.press("ArrowDown")
    keyboard.press("ArrowRight")
    expect(line(output, "stage1_unit1_bn_gamma")).to_be_visible()
    keyboard.press("ArrowDown")
    expect(output.get_by_role("row", selected=True)).to_contain_text("stage1_unit1_conv_weight")

    search = output.get_by_placeholder("Search names")
    search.fill("stage[13")
    expect(output.get_by_role("alert")).to_contain_text("not a regular expression")
    search.fill("stage[13].*gamma|cmd")
    expect(output.locator(".ckpt-table-count")).to_contain_text("5 of 13 tensors")
    with notebook.page.expect_download() as download:
        output.get_by_title("Download the rows as filtered and sorted").click()
    lines = download.value.path().read_text(encoding="utf-8-sig").splitlines()
    assert len(lines) == 6 and lines[-1].startswith('"\'=cmd()"')

    button(output, "Select all").click()
    expect(output.locator(".ckpt-table-count")).to_contain_text("5 selected")
    expect(output.get_by_role("row", selected=True).first).to_contain_text("stage1_unit1_bn_gamma")
    button(output, "Fix selected…").click()
    output.get_by_role("listbox", name="Fixes: Tensors").select_option(label="Drop tensors")
    expect(output.locator(".ckpt-form")).to_contain_text("Drop tensors")
    button(output.locator(".ckpt-form"), "Apply").click()
    expect(output.locator(".ckpt-table-count")).to_contain_text("0 of 8 tensors")


def test_two_inspectors_read_values_apart_from_each_other(slow_notebook, expect):
    notebook = slow_notebook("a = ci.Inspector('net.npz'); a", "b = ci.Inspector('net.npz'); b")
    first, second = (notebook.output.locator(".ckpt-inspector").nth(index) for index in (0, 1))
    for inspector in (first, second):
        expect(inspector.locator(".ckpt-checking progress")).to_be_visible()
        expect(inspector).to_contain_text("The values are still being checked")
    button(first, "Statistics").click()
    expect(line(first, "=cmd()")).to_contain_text("…")
    button(first, "Cancel").click()
    expect(first.locator(".ckpt-checking")).to_contain_text("Stopped")

    notebook.run("gate.set()")
    expect(second.locator(".ckpt-table-flawed")).to_have_count(1)
    expect(button(second.get_by_role("grid"), "shape")).to_be_visible()
    expect(first.locator(".ckpt-table-flawed")).to_have_count(0)
    button(first, "Resume").click()
    expect(first.locator(".ckpt-verdicts")).to_contain_text("has 1 NaN")
    button(first.get_by_role("grid"), "max").click()
    button(first.get_by_role("grid"), "max").click()
    expect(first.locator(".ckpt-table-row").first).to_contain_text("=cmd()0421.4120%0")
    line(first, "=cmd()").click()
    expect(first.get_by_role("row", selected=True)).to_have_count(1)
    expect(second.get_by_role("row", selected=True)).to_have_count(0)

    notebook.run("a.close()")
    line(notebook.output, "stage1_unit1_bn_gamma").click()
    expect(notebook.output.locator(".ckpt-tensor")).to_contain_text("stage1_unit1_bn_gamma")
    assert notebook.evaluate("[t.name for t in threading.enumerate() if 'ckpt' in t.name]") == []
