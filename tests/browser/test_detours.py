"""The main story taken in other orders, with other files, and without a pointer."""

import pytest

import ckpt_inspector as ci
from tests.browser.stories import click, export
from tests.stalling import stalling_python
from tests.support import copy_case

pytestmark = pytest.mark.browser
expect = pytest.importorskip("playwright.sync_api").expect

CASE = "mxnet/sparse-linear"
TARGET = "mxnet-1.9+gluon+np"


def tab_to(control):
    """Gives the number of presses."""
    expect(control).to_be_visible()
    for presses in range(40):
        if control.evaluate("control => control === document.activeElement"):
            return presses
        control.page.keyboard.press("Tab")
    raise AssertionError(f"Tab does not reach {control}")


def test_the_main_story_by_keyboard_alone(notebook):
    folder = copy_case(CASE, notebook.folder)
    widget, keys = notebook.inspect("sparse-linear"), notebook.page.keyboard
    strip = widget.locator(".ckpt-strip")
    widget.get_by_role("button", name="Open…").focus()
    for control in (
        widget.get_by_role("button", name="1.9 Gluon + np"),
        strip.get_by_role("button", name="Repair both"),
        strip.get_by_role("button", name="Export…"),
        widget.locator(".ckpt-export").get_by_role("button", name="Export", exact=True),
    ):
        assert tab_to(control) <= 12
        keys.press("Enter")
    expect(widget).to_contain_text("Exported 2 files")
    assert ci.load(folder / "model-fixed").verdicts().verdict[TARGET] == "loads"


def test_a_variable_that_holds_a_path_and_a_comment(notebook):
    folder = copy_case(CASE, notebook.folder)
    notebook.run(f"import pathlib; path = pathlib.Path({str(folder)!r})")
    expect(notebook.inspect("path  # it's sparse").get_by_role("grid")).to_contain_text("row_sparse")


def test_quotes_around_a_pasted_path_are_no_part_of_the_export_s_name(notebook):
    copy_case(CASE, notebook.folder)
    widget = notebook.inspect("sparse-linear")
    widget.get_by_role("tab", name="Export").click()
    widget.get_by_placeholder("Folder or file to export to").fill('"my copy"')
    widget.locator(".ckpt-export").get_by_role("button", name="Export", exact=True).click()
    expect(widget).to_contain_text("Exported 2 files to my copy.")
    assert (notebook.folder / "my copy").is_dir()


def test_narrow_a_checkpoint_without_a_graph_offers_its_structure(notebook):
    ci.load(copy_case(CASE, notebook.folder)).export(notebook.folder / "w.safetensors")
    widget = notebook.inspect("w.safetensors")
    notebook.resize(900, 768)
    sides = widget.locator(".ckpt-side-chooser button")
    expect(sides).to_have_text(["Structure", "Table"])
    sides.last.click()
    expect(widget.get_by_role("grid")).to_be_visible()
    notebook.run("inspector.workspace.open('sparse-linear')")
    expect(sides).to_have_text(["Graph", "Table"])
    expect(widget.locator("[data-ckpt-graph=drawn]")).to_be_visible()


def test_a_pasted_error_is_explained_fixed_and_back_after_undo(notebook):
    copy_case(CASE, notebook.folder)
    widget = notebook.inspect("sparse-linear")
    strip = widget.locator(".ckpt-strip")
    click(widget, "Paste an error")
    widget.get_by_placeholder("Paste an error or a traceback").fill("ndarray was not saved in np shape semantics")
    expect(strip).to_contain_text("Your error:")
    click(strip, "Turn np-shape on")
    expect(strip).to_contain_text("Fixed.")
    widget.get_by_role("button", name="Undo").click()
    expect(strip).to_contain_text("Your error:")


def test_a_fix_during_an_export_leaves_it_running(notebook):
    copy_case(CASE, notebook.folder)
    widget = notebook.inspect(f"sparse-linear --target {TARGET}")
    widget.get_by_role("tab", name="Export").click()
    page = widget.locator(".ckpt-export")
    page.get_by_placeholder("a Python that has the framework").fill(str(stalling_python(notebook.folder)))
    page.get_by_role("button", name="Export", exact=True).click()
    expect(page).to_contain_text("Verifying")
    click(widget, "Repair both")
    expect(widget.locator(".ckpt-strip")).to_contain_text("Fixed.")
    expect(page.locator(".ckpt-losses")).not_to_be_empty()  # the preview does not wait for the export
    click(page, "Cancel")
    expect(page).to_contain_text("Cancelled. Nothing was written.")
    page.get_by_placeholder("a Python that has the framework").fill("")
    export(widget)


def test_two_inspectors_of_one_file_keep_their_fixes_and_exports_apart(notebook):
    folder = copy_case(CASE, notebook.folder)
    notebook("%load_ext ckpt_inspector", *[f"%ckpt sparse-linear --target {TARGET}"] * 2)
    widgets = notebook.output.locator(".ckpt-inspector[data-ckpt-frame=live]")
    expect(widgets).to_have_count(2)
    first, second = widgets.all()
    click(first, "Repair both")
    click(first, "Export…")
    expect(second.get_by_role("grid")).to_contain_text("row_sparse")
    click(second, "Turn np-shape on")
    second.get_by_role("tab", name="Export").click()
    expect(second.get_by_placeholder("Folder or file to export to")).to_have_value("sparse-linear/model-fixed")
    export(first)
    second.locator(".ckpt-export").get_by_role("button", name="Export", exact=True).click()
    expect(second.get_by_role("alert")).to_contain_text("Overwrite")
    assert ci.load(folder / "model-fixed").verdicts().verdict[TARGET] == "loads"


def test_a_cut_file_is_never_called_sound_and_is_not_exported_as_it_is(notebook):
    folder = copy_case(CASE, notebook.folder)
    params = folder / "model-0001.params"
    params.write_bytes(params.read_bytes()[:-40])
    widget = notebook.inspect("sparse-linear")
    expect(widget.locator(".ckpt-strip .ckpt-error")).to_be_visible()
    expect(widget.locator(".ckpt-chip", has_text="✓")).to_have_count(0)
    widget.get_by_role("tab", name="Export").click()
    widget.locator(".ckpt-export").get_by_role("button", name="Export", exact=True).click()
    expect(widget.locator(".ckpt-export").get_by_role("alert").last).to_be_visible()
    assert not list(folder.glob("*-copy"))
