"""The History tab, driven with no browser."""

import threading
from pathlib import Path

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from tests.support import entry
from tests.ui.driving import click, find, pane, shown

SAVE, REPLAY = "File to save the recipe in", "Recipe to replay"


def history_tab(inspector):
    tabs = find(inspector, w.Tab)
    tabs.selected_index = tabs.titles.index("History")
    return pane(inspector, "history")


def test_a_recipe_is_saved_and_replayed_but_never_over_the_source(inspect):
    inspector = inspect()
    inspector.workspace.apply("densify")
    history = history_tab(inspector)
    assert f"<b>{inspector.checkpoint.remedies['densify'].title}</b>" in shown(history)
    assert "ckpt.apply(&#x27;densify&#x27;)" in shown(history)
    assert find(history, w.Text, placeholder=REPLAY).value == ""
    click(history, "Save recipe")
    inspector.workspace.undo()
    click(history, "Replay recipe")
    inspector.wait()
    assert inspector.checkpoint.recipe == ci.Recipe.load("recipe.json")
    find(history, w.Text, placeholder=SAVE).value, find(history, w.Checkbox).value = "model-symbol.json", True
    click(history, "Save recipe")
    assert Path("model-symbol.json").read_bytes() == entry("mxnet/sparse-linear").read_bytes()


def test_a_refused_step_is_named_by_its_title_and_none_is_applied(inspect):
    inspector = inspect()
    inspector.checkpoint.apply("densify").apply("drop", names=["bias"]).recipe.save("mine.json")
    inspector.workspace.apply("drop", names=["bias"])
    history = history_tab(inspector)
    click(history, "Replay recipe")
    inspector.wait()
    assert "No step was replayed." in shown(history)
    assert f"cannot apply “{inspector.checkpoint.remedies['drop'].title}”" in shown(history)
    assert len(inspector.checkpoint.history) == 1


def test_a_replay_blocks_nothing_and_yields_to_a_fix_made_meanwhile(inspect, monkeypatch):
    inspector, release, load = inspect(), threading.Event(), ci.Recipe.load
    inspector.checkpoint.apply("densify").recipe.save("mine.json")
    history = history_tab(inspector)
    monkeypatch.setattr(ci.Recipe, "load", lambda path: release.wait(30) and load(path))
    click(history, "Replay recipe")
    assert "Replaying…" in shown(history)
    inspector.workspace.apply("drop", names=["bias"])
    release.set()
    inspector.wait()
    assert [step.fix for step in inspector.checkpoint.recipe] == ["drop"]
    assert "was not replayed" in shown(history)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("path", ["", ".", "..", "/", "~", "new/", "a\0b", "x" * 300, "model-symbol.json/r.json"])
def test_saving_where_no_file_can_be_is_refused_in_words(inspect, path, overwrite):
    with pytest.raises(ci.CheckpointError):
        ci.Recipe().save(path, overwrite=overwrite)
