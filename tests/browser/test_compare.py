"""The Compare tab, in real JupyterLab."""

import numpy as np
import pytest

from tests.mxnet.building import write_params

pytestmark = pytest.mark.browser


def test_the_run_leads_to_the_first_nan_and_to_what_changed(notebook):
    from playwright.sync_api import expect

    for epoch, weight in enumerate([[1, 2], [1, 5], [np.nan, 5], [np.nan, np.nan]], 1):
        write_params(notebook.folder / f"run-{epoch:04}.params", {"fc_weight": weight, "fc_bias": [0.5]})
    out = notebook("%load_ext ckpt_inspector", "%ckpt run-0001.params").output
    out.get_by_role("tab", name="Compare").click()
    tab = out.locator(".ckpt-compare")
    tab.get_by_role("button", name="Plot norms").click()
    expect(tab.get_by_text("The first NaN is in run-0003: fc_weight.")).to_be_visible()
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
    expect(out.locator(".ckpt-tensor [data-stat=max]")).to_have_text("5")
