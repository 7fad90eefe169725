"""Recipes and the session as Python, in real JupyterLab and Notebook 7."""

import pytest

import ckpt_inspector as ci
from tests.support import copy_case

pytestmark = pytest.mark.browser

CASE = "mxnet/sparse-linear"
CELLS = "jupyterapp.shell.currentWidget.content.model.sharedModel.cells.map(cell => cell.source)"


def test_replay_picks_a_recipe_and_counts_the_steps_that_applied(notebook):
    from playwright.sync_api import expect

    folder = copy_case(CASE, notebook.folder)
    (folder / "kept").mkdir()
    ci.load(folder).apply("densify").apply("np-shape", on=True).recipe.save(folder / "kept" / "both.json")
    widget = notebook.inspect("sparse-linear")
    notebook.run("inspector.workspace.apply('densify')")
    widget.get_by_role("tab", name="History").click()
    widget.get_by_placeholder("File to save the recipe in").fill(".")
    widget.get_by_role("button", name="Save recipe").click()
    expect(widget.get_by_role("alert")).to_contain_text("this is a folder")
    expect(widget.get_by_text("Traceback", exact=True)).to_have_count(0)

    box = widget.get_by_placeholder("Recipe to replay")
    expect(box).to_have_value("")
    widget.get_by_role("button", name="Browse…").click()
    widget.get_by_role("option", name="kept/").click()
    widget.get_by_role("group", name="Recipe files").get_by_role("option", name="both.json").click()
    expect(box).to_have_value("sparse-linear/kept/both.json")
    widget.get_by_role("button", name="Replay recipe").click()
    expect(widget.get_by_text("Replayed 1 of 2 steps.")).to_be_visible()


@pytest.mark.parametrize("front_end", ["lab", "notebook"])
def test_what_was_clicked_is_copied_and_inserted_as_a_cell_that_runs(request, front_end):
    from playwright.sync_api import expect

    is_lab = front_end == "lab"
    notebook = request.getfixturevalue("notebook") if is_lab else request.getfixturevalue("own_notebook")(front_end)
    copy_case(CASE, notebook.folder)
    widget, page = notebook.inspect("sparse-linear --target mxnet-1.9+gluon+np"), notebook.page
    widget.get_by_label("np-shape", exact=True).check()
    widget.get_by_role("tab", name="Export").click()
    widget.locator(".ckpt-export").get_by_role("button", name="Export", exact=True).click()
    expect(widget.get_by_text("Exported 2 files")).to_be_visible()
    widget.get_by_role("tab", name="History").click()
    widget.get_by_role("button", name="Copy as Python").click()
    script = notebook.evaluate("inspector.to_python()").strip()
    assert page.evaluate("navigator.clipboard.readText()").strip() == script

    cells = "jupyterapp.shell.currentWidget.content.model.sharedModel"
    page.evaluate(f"[0, 3].forEach(at => {cells}.insertCell(at, {{cell_type: 'code', source: '# other'}}))")
    widget.get_by_role("button", name="Insert as cell").click()
    assert page.evaluate(CELLS)[3:] == [script, "# other"]
    notebook.run(script)
    same = "ckpt.recipe == inspector.checkpoint.recipe, findings == inspector.workspace.findings, len(report.files)"
    assert notebook.evaluate(f"({same})") == (True, True, 2)
