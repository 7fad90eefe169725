"""An Inspector whose kernel is busy, restarted or gone."""

import json

import pytest

from tests.browser.lab import KERNEL
from tests.support import copy_case

pytestmark = pytest.mark.browser

SESSION = "jupyterapp.shell.currentWidget.sessionContext"


def fixed_inspector(notebook):
    from playwright.sync_api import expect

    copy_case("mxnet/sparse-linear", notebook.folder)
    widget = notebook.inspect("sparse-linear --target mxnet-1.9+gluon+np")
    copy = notebook.output.locator(".ckpt-saved")
    expect(copy).to_contain_text("row_sparse")
    widget.get_by_role("button", name="Repair").first.click()
    expect(copy).to_contain_text("ckpt.apply(")
    expect(copy).to_be_hidden()
    return widget, copy


@pytest.mark.parametrize("front_end", ["lab", "notebook"])
def test_a_notebook_that_is_saved_shut_down_and_reopened(own_notebook, front_end):
    from playwright.sync_api import expect

    notebook = own_notebook(front_end)
    widget, copy = fixed_inspector(notebook)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    saved = json.loads(notebook.path.read_text(encoding="utf-8"))["cells"][1]["outputs"][1]["data"]
    assert "row_sparse" not in "".join(saved["text/plain"])

    notebook.page.evaluate(f"{SESSION}.shutdown()")
    expect(widget.get_by_role("alert")).to_contain_text("Run the cell again")
    expect(widget.get_by_role("button")).to_have_count(0)
    expect(copy).to_be_visible()

    notebook.page.goto(notebook.page.url.partition("?")[0] + "?reset")  # without the tabs of other tests
    expect(notebook.output.get_by_text("model not found")).to_be_attached(timeout=120_000)
    expect(notebook.output.get_by_text("model not found")).to_be_hidden()
    expect(copy).to_be_visible()
    for words in ("not running", "Loads in", "mxnet-1.9+gluon+np", "(100, 8)", "ckpt.apply("):
        expect(copy).to_contain_text(words)
    notebook.errors.clear()  # JupyterLab's own, about the kernel and the widget that it has lost


def test_the_summary_follows_changes_after_a_reload(own_notebook):
    from playwright.sync_api import expect

    notebook = own_notebook()
    widget, copy = fixed_inspector(notebook)
    save = "jupyterapp.shell.currentWidget.context.save()"
    notebook.page.evaluate(save)
    notebook.page.goto(notebook.page.url.partition("?")[0] + "?reset")
    expect(widget).to_have_attribute("data-ckpt-frame", "live", timeout=120_000)
    widget.get_by_role("button", name="Undo").click()
    expect(copy).to_contain_text("row_sparse")
    expect(copy).to_be_hidden()
    notebook.page.evaluate(save)
    saved = json.loads(notebook.path.read_text(encoding="utf-8"))["cells"][1]["outputs"][1]["data"]
    assert "row_sparse" in "".join(saved["text/plain"])


def test_a_busy_kernel_is_alive_and_a_restarted_one_is_not(own_notebook):
    from playwright.sync_api import expect

    notebook = own_notebook()
    widget, copy = fixed_inspector(notebook)
    notice = widget.get_by_text("has stopped")
    send = f"code => void {KERNEL}.requestExecute({{code}}).done.catch(() => 0)"
    notebook.page.evaluate(send, "import time; time.sleep(600)")
    notebook.page.wait_for_function(f"{KERNEL}.status === 'busy'")
    expect(notice).to_be_hidden()
    expect(widget.get_by_role("grid")).to_be_visible()

    notebook.page.evaluate(f"{KERNEL}.interrupt().then(() => {SESSION}.restartKernel())")
    expect(notice).to_be_visible()
    expect(widget.get_by_role("grid")).to_be_hidden()
    expect(copy).to_be_visible()
    notebook.errors.clear()


def test_a_closed_inspector_leaves_its_summary(notebook):
    from playwright.sync_api import expect

    widget, copy = fixed_inspector(notebook)
    notebook.run("inspector.close()")
    expect(widget).to_have_count(0)
    expect(copy.get_by_text("Run the cell again")).to_be_visible()
