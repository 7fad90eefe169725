"""The chips, the strip and the Findings tab, driven through their controls."""

import ipywidgets as w
import numpy as np
import pytest

import ckpt_inspector as ci
from tests.support import ROOT, entry
from tests.ui.driving import click, find, open_tab, pane, shown, walk

SAMPLES = ROOT / "notebooks" / "samples"
GLUON_ERROR = "SymbolBlock doesn't support Parameter 'weight' because its storage type is 'row_sparse'."


def chips(inspector):
    return {chip.description: chip for chip in walk(pane(inspector, "chips")) if isinstance(chip, w.ToggleButton)}


def buttons(root):
    return [button.description for button in walk(root) if isinstance(button, w.Button)]


def cards(inspector):
    return [card for card in walk(open_tab(inspector, "Findings")) if "ckpt-finding" in card._dom_classes]


def test_with_no_target_the_strip_says_why_the_crossed_ones_fail(inspect):
    inspector = inspect()
    strip = pane(inspector, "strip")
    assert list(chips(inspector)) == [
        *(
            "✓ 1.4 Module",
            "✓ 1.9 Module",
            "✗ 1.9 Gluon",
            "✗ 1.9 Gluon + np",
            "✗ 2.0 Gluon",
            "? ONNX",
            "? PyTorch source",
        )
    ]
    assert "mxnet-1.9+gluon" in (tooltip := chips(inspector)["✗ 1.9 Gluon"].tooltip) and "row_sparse" in tooltip
    assert "row_sparse" in shown(strip) and "ckpt-info" in pane(strip, "line")._dom_classes
    assert buttons(strip) == ["Densify", "1 more"]
    click(strip, "Densify")
    assert "Fixed." in shown(strip) and "still fails in MXNet 1.9 Gluon + np" in shown(strip)
    assert "Export…" in buttons(strip)
    click(inspector, "Undo")
    assert "Fixed." not in shown(strip) and "Export…" not in buttons(strip)


def test_a_chip_chooses_its_target_and_a_second_click_none(inspect):
    inspector = inspect()
    chips(inspector)["✗ 1.9 Gluon"].value = True
    assert buttons(pane(inspector, "strip")) == ["Densify", "Details", "Repair"]
    chips(inspector)["✗ 1.9 Gluon + np"].value = True
    assert [label for label, chip in chips(inspector).items() if chip.value] == ["✗ 1.9 Gluon + np"]
    click(inspector, "Repair both")
    assert "Fixed." in shown(pane(inspector, "strip"))
    chips(inspector)["✓ 1.9 Gluon + np"].value = False
    assert inspector.workspace.target is None
    assert "now fails in MXNet 1.4 Module and 1.9 Module" in shown(pane(inspector, "strip"))


def test_the_chooser_makes_a_target(inspect):
    inspector = inspect()
    assert "the findings that hold for any" in shown(inspector)
    find(inspector, w.Dropdown, tooltip="Release").label = "MXNet 1.9"
    find(inspector, w.Checkbox, description="npx.set_np()").value = True
    assert str(inspector.workspace.target) == "mxnet-1.9+gluon+np"
    assert chips(inspector)["✗ 1.9 Gluon + np"].value
    click(inspector, "Repair both")
    assert "No errors for MXNet 1.9 Gluon + np" in shown(pane(inspector, "strip"))
    assert find(inspector, w.Checkbox, description="np-shape").value


def test_a_release_that_is_not_listed_is_shown_and_not_called_clean(inspect):
    inspector = inspect(target="mxnet-1.3+module")
    assert find(inspector, w.Dropdown, tooltip="Release").label == "MXNet 1.3"
    assert chips(inspector)["? 1.3 Module"].value
    assert "not everything was checked" in shown(pane(inspector, "strip"))


def test_a_mistyped_target_is_explained_until_one_is_chosen(inspect):
    inspector = inspect(target="pytroch")
    assert "Did you mean 'pytorch'?" in inspector.status.error
    chips(inspector)["✓ 1.9 Module"].value = True
    assert not inspector.status.error


def test_a_fix_that_cures_nothing_is_not_called_a_cure(inspect):
    inspector = inspect(target="mxnet-1.9+module")
    inspector.workspace.apply("strip-prefixes")
    inspector.workspace.undo()
    inspector.workspace.apply("rename", pattern="bias", to="b")
    strip = pane(inspector, "strip")
    assert "Fixed." not in shown(strip) and "Export…" in buttons(strip)


def test_a_warning_with_a_fix_reaches_the_strip(inspect):
    strip = pane(inspect(SAMPLES / "dataparallel", target="PyTorch"), "strip")
    click(strip, "Strip the wrapper's prefix")
    assert "Fixed." in shown(strip)


def test_a_pasted_error_leads(inspect):
    inspector = inspect(target="mxnet-1.9+module")
    find(pane(inspector, "findings"), w.Textarea).value = GLUON_ERROR
    assert "Your error:" in shown(pane(inspector, "strip"))
    assert chips(inspector)["✓ 1.9 Module"].value
    click(inspector, "Repair")
    assert "Fixed." in shown(pane(inspector, "strip"))


def test_repair_heeds_the_model_to_load_into(inspect):
    wrapped = ci.load(SAMPLES / "dataparallel")
    inspector = inspect(wrapped, like=wrapped.apply("strip-wrapper"))
    click(pane(inspector, "strip"), next(label for label in buttons(inspector) if label.startswith("Repair")))
    assert "0.weight" in inspector.checkpoint.tensors


def test_nan_reaches_the_strip_and_its_count_narrows_the_table(inspect):
    bad = np.array([1, np.nan], "float32")
    np.savez("w.npz", a=bad, fine=np.arange(2, dtype="float32"), b=bad)
    inspector = inspect("w.npz")
    assert "a has 1 NaN" in shown(pane(inspector, "strip"))
    assert all(label.startswith("✗") for label in chips(inspector))
    click(cards(inspector)[0], "Show the 2 tensors")
    assert (inspector.workspace.subset.names, inspector.workspace.selection.names) == ({"a", "b"}, ("a",))
    assert find(inspector, w.Tab).selected_index == 0


def test_findings_that_one_fix_cures_share_a_card(inspect):
    inspector = inspect(SAMPLES / "trainer-adam", target="mxnet-1.9+gluon+np")
    [card] = [card for card in cards(inspector) if "ckpt-error" in card._dom_classes]
    assert "model-0000.params" in shown(card) and "model-0000.states" in shown(card)
    assert buttons(card) == ["Turn np-shape on"]


def test_a_card_leads_to_its_node(inspect):
    inspector = inspect(SAMPLES / "face")
    click(cards(inspector)[0], "Show softmax")
    assert inspector.checkpoint.graph.nodes[inspector.workspace.selection.node].name == "softmax"


def test_a_fix_shows_its_note_beforehand(inspect):
    inspector = inspect(target="mxnet-1.9+gluon")
    fix, card = inspector.workspace.findings[0].fixes[0], cards(inspector)[0]
    assert fix.note and fix.note in shown(card)
    click(card, fix.label)
    assert [step.fix for step in inspector.checkpoint.recipe] == ["densify"]
    click(inspector, "Undo")
    assert not inspector.checkpoint.history


@pytest.mark.parametrize("sample", ["face", "pspnet", "sparse-linear", "trainer-adam"])
def test_onnx_is_called_clean_only_if_the_export_works(inspect, sample):
    inspector = inspect(SAMPLES / sample, target="onnx")
    strip = pane(inspector, "strip")
    if "needs the shape of data" in shown(strip):
        assert "? ONNX" in chips(inspector) and "no errors" not in shown(inspector).lower()
        with pytest.raises(ci.CheckpointError, match="give the shape"):
            inspector.checkpoint.export("model.onnx")
    else:
        assert "✓ ONNX" in chips(inspector) and "Export…" in buttons(strip)
        inspector.checkpoint.export("model.onnx")


def test_nothing_old_is_shown_once_nothing_is_open(inspect):
    inspector = inspect(entry("mxnet/sparse-linear"), target="mxnet-1.9+gluon")
    open_tab(inspector, "Fixes")
    inspector.workspace.clear()
    assert "row_sparse" not in shown(inspector) and "Densify" not in buttons(inspector)
    assert "Unexpected" not in shown(inspector)
