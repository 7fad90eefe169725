"""The Compare tab, driven through its controls with no browser."""

from unittest.mock import Mock

import ipywidgets as w
import numpy as np
import pytest
from ipywidgets.widgets.widget import _instances

import ckpt_inspector as ci
from ckpt_inspector.analysis.values import Values
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.capabilities import output_axis_of
from ckpt_inspector.ui.compare import differences
from ckpt_inspector.ui.compare.pane import ComparePane
from ckpt_inspector.workspace import Workspace
from tests.mxnet.building import write_params
from tests.support import copy_case
from tests.ui.test_tensor_pane import control, shown, text

RUN = {
    1: {"a": [1, 2], "b": [1], "same": [0], "grown": [1], "old": [1]},
    2: {"a": [1, 2.5], "b": [9], "same": [0], "grown": [1, 2], "<new>": [1]},
    3: {"a": [np.nan, 2], "b": [np.inf], "same": [0]},
    4: {"a": [np.nan, np.nan], "b": [np.nan], "same": [0]},
}


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for epoch, arrays in RUN.items():
        write_params(tmp_path / f"run-{epoch:04}.params", arrays)
    before, made = set(_instances), []

    def open_pane(source="run-0002.params"):
        workspace = Workspace()
        made.append(ComparePane(workspace, Mock()))
        workspace.open(source)
        made[-1].set_in_view(True)
        return made[-1]

    yield open_pane
    for pane in made:
        pane.workspace.close()
        pane.close()
    assert set(_instances) <= before


def press(pane, label):
    control(pane, label).click()
    pane.workspace.wait()


def pick(pane, name):
    shown(pane, w.Select)[0].value = name
    pane.workspace.wait()


def compare_with(pane, path):
    shown(pane, w.Text)[0].value = path
    press(pane, "Compare")


def listing(pane):
    return [" ".join(label.split()) for label, _ in shown(pane, w.Select)[0].options]


def slide(pane, position):
    shown(pane, w.IntSlider)[0].value = position


def test_differences_are_counted_sorted_and_filtered(opened):
    pane = opened()
    compare_with(pane, "run-0001.params")
    assert "2 changed 1 reshaped 1 only in run-0002.params 1 only in run-0001.params 1 same" in text(pane)
    assert listing(pane)[-2:] == ["b changed by up to 8", "a changed by up to 0.5"]
    shown(pane, w.Dropdown)[-1].value = "By name"
    assert [line.split()[0] for line in listing(pane)] == ["<new>", "a", "b", "grown", "old"]
    shown(pane, w.Text)[1].value = "OLD"
    assert listing(pane) == ["old only in run-0001.params"]


def test_the_list_is_bounded(opened, monkeypatch):
    monkeypatch.setattr(differences, "MOST_ROWS", 2)
    pane = opened()
    compare_with(pane, "run-0003.params")
    assert len(listing(pane)) == 2 and listing(pane)[0] == "a changed: NaN or text" and "first 2 of 4" in text(pane)


@pytest.mark.parametrize("name", ["a", "grown", "old", "<new>"])
def test_picking_a_tensor_plots_and_selects_it(opened, name):
    pane = opened()
    compare_with(pane, "run-0001.params")
    assert not shown(pane, w.Image)
    pick(pane, name)
    assert shown(pane, w.Image) and f"{name} ■ run-0002.params" in text(pane)
    assert pane.workspace.selection.names == (() if name == "old" else (name,))


@pytest.mark.parametrize(("path", "words"), [("", "Type the path"), ("absent.params", "absent.params")])
def test_a_bad_path_is_explained(opened, path, words):
    pane = opened()
    compare_with(pane, path)
    assert words in pane.status.error


def test_before_the_fixes(opened):
    pane = opened()
    assert control(pane, "Before").disabled
    pane.workspace.apply("drop", names=["b"])
    for each in (pane, opened(pane.workspace.current)):
        press(each, "Before")
        assert listing(each) == ["b only in run-0002.params"]
    pane.workspace.undo()
    assert "against" not in text(pane)


def test_no_other_step_is_read_unasked(opened, monkeypatch):
    read, blocks = set(), Values.blocks
    monkeypatch.setattr(Values, "blocks", lambda values: read.add(values.source.name[-11:]) or blocks(values))
    pane = opened()
    slide(pane, 0)
    assert read <= {"0002.params"}
    press(pane, "Check run")
    assert len(read) == len(RUN)


def test_a_step_opens_with_the_selection(opened):
    pane = opened()
    assert "run-0002 2 of 4, open" in text(pane) and control(pane, "Open step").disabled
    pane.workspace.select_tensors(["b"])
    slide(pane, 0)
    press(pane, "Open step")
    assert (pane.workspace.current.name, pane.workspace.selection.names) == ("run-0001.params", ("b",))


@pytest.mark.parametrize(
    ("dropped", "answer", "epoch", "fixes"),
    [
        ("b", "Cancel", 2, 1),
        ("b", "Open without", 1, 0),
        ("b", "Open with the", 1, 1),
        ("<new>", "Open with the", 2, 1),
    ],
)
def test_fixes_are_never_discarded_unasked(opened, dropped, answer, epoch, fixes):
    pane = opened()
    pane.workspace.apply("drop", names=[dropped])
    slide(pane, 0)
    press(pane, "Open step")
    assert pane.workspace.current.name == "run-0002.params" and "has 1 fix applied" in text(pane)
    press(pane, answer)
    assert (pane.workspace.current.name, len(pane.workspace.current.history)) == (f"run-{epoch:04}.params", fixes)
    assert ("cannot apply drop" in text(pane)) == (dropped == "<new>")


@pytest.mark.filterwarnings("error")
def test_the_plot_points_to_the_first_nan_and_follows_the_selection(opened, tmp_path):
    (tmp_path / "run-0005.params").write_bytes((tmp_path / "run-0004.params").read_bytes()[:40])
    pane = opened()
    press(pane, "Check run")
    assert "bad values is run-0003: a has 1 NaN. Also bad: b." in text(pane)
    assert "Could not read run-0005" in text(pane) and "run-0003 3 of 5" in text(pane)
    [image] = shown(pane, w.Image)
    pictures = {image.value}
    pane.workspace.select_tensors(["a"])
    pictures.add(image.value)
    control(pane, "Relative").value = True
    assert len(pictures | {image.value}) == 3 and "━ a" in text(pane)


def test_the_last_sound_step_of_a_run_of_folders_opens_with_a_click(opened, tmp_path):
    for step, value in {8: 1, 9: 2, 10: np.nan}.items():
        ci.load({"w": np.full(2, value, "f4")}).export(tmp_path / "run" / f"step_{step}" / "model.safetensors")
    pane = opened("run")
    assert "step_10 3 of 3, open" in text(pane)
    press(pane, "Check run")
    press(pane, "Open last sound step")
    assert "step_9 2 of 3, open" in text(pane) and "The last sound step is step_9." in text(pane)


def test_a_healthy_tensorflow_run(opened, tmp_path):
    checkpoint = ci.load(copy_case("tensorflow/tf1_stale_state", tmp_path))
    pane = opened(checkpoint)
    press(pane, "Check run")
    assert "model.ckpt-100 2 of 2, open" in text(pane) and "All 2 steps are sound" in text(pane)
    assert output_axis_of(state_of(checkpoint).contents) == -1


def test_a_lone_checkpoint_has_no_slider(opened, tmp_path):
    write_params(tmp_path / "lone.params", {"a": [1]})
    assert not shown(opened("lone.params"), w.IntSlider)


def test_what_was_not_compared_is_said_and_why(opened, tmp_path):
    cut = tmp_path / "run-0001.params"
    cut.write_bytes(cut.read_bytes()[:60])
    pane = opened()
    compare_with(pane, cut.name)
    assert (
        "6 not compared" in text(pane)
        and "run-0001.params could not be read whole" in text(pane)
        and "cut short" in text(pane)
    )
    pick(pane, "a")
    assert "the part of run-0001.params that was not read" in text(pane)


def test_a_failed_comparison_leaves_nothing_of_the_last(opened):
    pane = opened()
    compare_with(pane, "run-0001.params")
    compare_with(pane, "absent.params")
    assert "against" not in text(pane) and not shown(pane, w.Select)
    compare_with(pane, "run-0003.params")
    assert "absent.params" not in text(pane)


def test_a_comparison_does_not_outlive_its_checkpoint(opened):
    pane = opened()
    pane.workspace.errands.hold(60)
    shown(pane, w.Text)[0].value = "run-0001.params"
    control(pane, "Compare").click()
    pane.workspace.apply("drop", names=["b"])
    pane.workspace.wait()
    assert "was stopped" in text(pane) and "against" not in text(pane)


def test_files_of_one_name_are_told_apart_by_their_folders(opened, tmp_path):
    (tmp_path / "old").mkdir()
    write_params(tmp_path / "old" / "run-0002.params", {"a": [1, 2]})
    pane = opened()
    compare_with(pane, "old/run-0002.params")
    assert f"{tmp_path.name}/run-0002.params against old/run-0002.params" in text(pane)


def test_the_plot_and_the_differences_take_turns(opened):
    pane = opened()
    press(pane, "Check run")
    press(pane, "Compare with step")
    assert shown(pane, w.Select) and "bad values" not in text(pane)
    control(pane, "Check run").click()
    assert "bad values" in text(pane) and not shown(pane, w.Select)


def test_pairing_by_value_finds_a_port_and_converts_to_it(opened, tmp_path):
    kernel, bias = np.arange(12.0).reshape(3, 4), np.array([1.0, 5, 9])
    write_params(tmp_path / "port.params", {"weight": kernel.T.copy(), "b": bias * 1.0001})
    write_params(tmp_path / "original.params", {"kernel": kernel, "bias": bias})
    pane = opened("port.params")
    compare_with(pane, "original.params")
    for box, label in zip(shown(pane, w.Dropdown), ["Pair by value", "Within 1e-3"], strict=False):
        box.label = label
        pane.workspace.wait()
    assert "1 close 1 same" in " ".join(text(pane).split()) and listing(pane)[1] == "kernel same → weight"
    assert "other, rtol=0.001, by='value')" in pane.workspace.script()
    pick(pane, "kernel")
    assert "renamed, transposed by (1, 0)" in text(pane)
    press(pane, "Convert to match")
    assert ci.diff(pane.workspace.current, "original.params").status.to_dict() == {"kernel": "same", "bias": "changed"}
    assert "does not give exactly the bias of original.params" in text(pane)
