"""Steps that several stories share. `widget` is the locator of an Inspector."""

from tests.support import ROOT, judge

SAMPLES = ROOT / "notebooks" / "samples"


def click(place, name):
    """The first button in view that has these words."""
    place.get_by_role("button").filter(has_text=name).locator("visible=true").first.click()


def export(widget, folder=None):
    """From the Export tab."""
    from playwright.sync_api import expect

    pane = widget.locator(".ckpt-export")
    if folder:
        pane.get_by_placeholder("Folder or file to export to").fill(folder)
    pane.get_by_role("button", name="Export", exact=True).click()
    expect(pane.get_by_role("status").filter(has_text="Exported")).to_contain_text(folder or "-fixed")


def mend_in_four_clicks(widget):
    """The sparse sample, with no target given and nothing typed."""
    from playwright.sync_api import expect

    strip = widget.locator(".ckpt-strip")
    expect(widget.locator("[data-ckpt-graph=drawn]")).to_be_visible()
    click(widget, "1.9 Gluon + np")
    click(strip, "Repair")
    expect(strip).to_contain_text("Fixed")
    click(strip, "Export…")
    export(widget)


def load_in_gluon_with_np(folder):
    arguments = ("--np", "--loader", "symbolblock", "--epoch", "1")
    assert "PASS" in judge("mx19", "mxnet_forward.py", "mxnet/sparse-linear", folder, *arguments)
