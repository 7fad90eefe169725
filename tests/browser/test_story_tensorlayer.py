"""Batch-norm variables that TensorLayer's loader skips are converted by clicking, and real TensorFlow restores them."""

import shutil

import pytest

from tests.browser.stories import click, export
from tests.support import FIXTURES, expected, judge

pytestmark = [pytest.mark.browser, pytest.mark.judge]

CASE = "tensorflow/tl_npz_dict_bn_py2"


def test_convert_global_variables(notebook):
    from playwright.sync_api import expect

    for file in (FIXTURES / CASE).glob("model.*"):
        shutil.copy(file, notebook.folder)
    out = notebook.inspect("model.npz")
    table = out.get_by_role("grid")
    expect(out.locator("[data-ckpt-graph=drawn]")).to_contain_text("bn1")
    expect(table).to_contain_text("global")
    click(out, "TensorLayer 1.6.2")
    out.get_by_role("tab", name="Findings").click()
    card = out.locator(".ckpt-finding", has_text="TRAINABLE_VARIABLES")
    expect(card).to_contain_text("error")

    card.get_by_role("button", name="Preview").click()
    expect(out.get_by_text("Made 8 variables trainable")).to_be_visible()
    out.get_by_role("tab", name="Findings").click()
    card.get_by_role("button", name="Convert global variables").click()
    out.get_by_role("tab", name="Model").click()
    expect(table).not_to_contain_text("global")
    expect(out.locator(".ckpt-strip")).to_contain_text("No errors")

    out.get_by_role("tab", name="Export").click()
    export(out, "fixed")
    (repair,) = expected(CASE)["repairs"]
    assert "PASS" in judge(repair["env"], repair["judge"], CASE, notebook.folder / "fixed", *repair["args"])
