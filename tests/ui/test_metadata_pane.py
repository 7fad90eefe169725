"""The Metadata tab."""

import ipywidgets as w
import numpy as np

import ckpt_inspector as ci
from tests.support import FIXTURES
from tests.ui.driving import click, find, open_tab, pane, shown, walk

TRAINER = FIXTURES / "trainer" / "checkpoint-4"


def search(tab, text):
    """Gives the lines that are listed."""
    find(tab, w.Text).value = text
    return [label for label, _ in find(tab, w.Select).options]


def can_change(tab):
    return any(isinstance(each, w.Button) and each.description == "Change…" for each in walk(tab))


def test_it_shows_where_training_stood_and_follows_fixes(inspect):
    inspector = inspect(TRAINER, static=True)
    tab = open_tab(inspector, "Metadata")
    assert "<b>0.006667</b>" in shown(tab) and "training loss" in shown(tab)
    inspector.workspace.apply("set-metadata", key="learning_rate", value=0.003)
    assert "<b>0.002</b>" in shown(tab)
    assert search(tab, "base_lrs") == ["scheduler.base_lrs = [0.003, 0.003]"]


def test_change_fills_the_form_and_is_offered_only_for_what_can_be_set(inspect):
    inspector = inspect(TRAINER, static=True)
    tab = open_tab(inspector, "Metadata")
    assert search(tab, "log_history") and not can_change(tab)
    assert not search(tab, "no such key") and "Nothing matches." in shown(tab) and not can_change(tab)
    search(tab, "param_groups.0.lr")
    click(tab, "Change…")
    fields = [each.value for each in walk(pane(inspector, "form")) if isinstance(each, w.Text | w.Textarea)]
    assert "optimizer.param_groups.0.lr" in fields


def test_text_from_the_file_stays_text(inspect):
    ckpt = ci.load(TRAINER / "model.safetensors").apply("set-metadata", key="<i>key", value="<script>value")
    tab = open_tab(inspect(ckpt, static=True), "Metadata")
    assert search(tab, "<script>")
    assert "&lt;script&gt;value" in shown(tab) and "<script>" not in shown(tab) and "<i>" not in shown(tab)


def test_the_tab_goes_when_a_checkpoint_has_no_plain_values(inspect):
    inspector = inspect(TRAINER, static=True)
    assert "Metadata" in find(inspector, w.Tab).titles
    inspector.workspace.open({"weight": np.ones(2)})
    assert "Metadata" not in find(inspector, w.Tab).titles
