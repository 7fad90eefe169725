"""The table of a plan, and editing it."""

import threading

import ipywidgets as w
import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.views.plan.draft import Draft
from tests.support import ROOT
from tests.ui.driving import click, find, open_tab, pane, shown

SAMPLE = ROOT / "notebooks" / "samples" / "classifier"
SQUARE = np.arange(4, dtype="f4").reshape(2, 2)


@pytest.fixture
def open_plan(inspect):
    def open_plan(source=SAMPLE / "trained.pt", place="strip", **question):
        inspector = inspect(source, static=True, **question or {"like": SAMPLE / "new.pt"})
        assert inspector.wait(60)
        root = open_tab(inspector, "Findings") if place == "card" else pane(inspector, "strip")
        label = "Fit to the model…" if inspector.workspace.findings[0].fixes[0].safety == "lossy" else "See the plan…"
        click(root, label)
        assert inspector.wait(60)
        return inspector, pane(inspector, "plan")

    return open_plan


def choose(plan, name):
    find(plan, w.Dropdown, tooltip="Row to change").value = name


def give(plan, name, text):
    choose(plan, name)
    find(plan, w.Combobox).value = text


def listed(plan):
    return list(find(plan, w.Dropdown, tooltip="Row to change").options[1:])


def two_layers():
    """The names say nothing of which layer is which."""
    stored = {"left.weight": SQUARE, "right.weight": SQUARE + 10, "wide.weight": np.ones((2, 3), "f4")}
    return stored, {"first.weight": SQUARE, "second.weight": SQUARE, "wide.weight": np.ones((2, 3), "f4")}


@pytest.mark.parametrize("place", ["strip", "card"])
@pytest.mark.parametrize("question", ["like", "error"])
def test_it_opens_for_a_model_or_an_error_and_applies_as_one_step(open_plan, place, question):
    given = SAMPLE / "new.pt" if question == "like" else (SAMPLE / "error.txt").read_text()
    inspector, plan = open_plan(place=place, **{question: given})
    words = shown(plan)
    assert words.index(">guess<") < words.index(">left<") < words.index(">dropped<") < words.index(">certain<")
    assert "concatenate along axis 0" in words
    click(plan, "Apply the plan")
    assert inspector.checkpoint.tensors["attn.in_proj_weight"].shape == (24, 8)
    assert "apply('concatenate'" in inspector.to_python() and "Steps" in shown(open_tab(inspector, "History"))
    click(inspector, "Undo")
    assert not inspector.checkpoint.history


def test_another_source_and_another_transformation_reach_the_weights(open_plan):
    stored, model = two_layers()
    inspector, plan = open_plan(stored, like=model)
    give(plan, "first.weight", "right.weight")
    assert "Now dropped: left.weight. Now left as the model has it: second.weight." in shown(plan)
    give(plan, "left.weight", "second.weight")
    choose(plan, "second.weight")
    find(plan, w.Dropdown, tooltip="Transformation").label = "transpose [1, 0]"
    assert not inspector.checkpoint.history
    click(plan, "Apply the plan")
    np.testing.assert_array_equal(inspector.checkpoint.array("first.weight"), SQUARE + 10)
    np.testing.assert_array_equal(inspector.checkpoint.array("second.weight"), SQUARE.T)


def test_an_edit_that_cannot_fit_says_why_and_changes_nothing(open_plan):
    stored, model = two_layers()
    _, plan = open_plan(stored, like=model)
    give(plan, "first.weight", "wide.weight")
    assert "(2, 2), which cannot be made of wide.weight" in plan.status.error
    give(plan, "first.weight", "rigth.weight")
    assert "right.weight" in plan.status.error
    choose(plan, "wide.weight")
    order = find(plan, w.Dropdown, tooltip="Transformation")
    order.label = "transpose [1, 0]"
    assert "cannot be made" in plan.status.error and order.label == "not transposed"
    assert ">chosen<" not in shown(plan)


def test_a_row_that_is_left_out_stays_in_its_place_until_that_is_undone(open_plan):
    stored, model = two_layers()
    _, plan = open_plan(stored, like=model)
    before = listed(plan)
    choose(plan, "second.weight")
    click(plan, "Leave out")
    assert listed(plan) == ["first.weight", "second.weight", "right.weight", "wide.weight"]
    click(plan, "Undo edit")
    assert listed(plan) == before


def test_a_plan_closes_when_its_model_is_removed(open_plan):
    inspector, plan = open_plan()
    click(open_tab(inspector, "Findings"), "Remove")
    assert plan.layout.display == "none"


def test_a_large_plan_is_paged_and_searched_and_edited_off_the_kernels_thread(open_plan, monkeypatch):
    threads, list_rows = set(), Draft.listed
    monkeypatch.setattr(Draft, "listed", lambda *given: threads.add(threading.current_thread()) or list_rows(*given))
    model = {f"experts.{number}.weight": SQUARE for number in range(2500)}
    inspector, plan = open_plan({name.replace("experts", "mlp"): SQUARE for name in model}, like=model)
    click(plan, "Next")
    assert "101 to 200 of 2,500" in shown(plan)
    find(plan, w.Text, tooltip="Search the plan").value = r"^mlp\.2499"
    assert inspector.wait(60) and listed(plan) == ["experts.2499.weight"]
    choose(plan, "experts.2499.weight")
    click(plan, "Leave out")
    assert inspector.wait(60)
    click(plan, "Apply the plan")
    assert inspector.wait(60) and len(inspector.checkpoint.tensors) == 2499
    assert threading.main_thread() not in threads


def test_names_stay_text(open_plan):
    _, plan = open_plan({"<i>.weight": SQUARE}, like=ci.load({"<u>.weight": SQUARE}))
    choose(plan, "<u>.weight")
    assert "&lt;i&gt;" in shown(plan) and "<i>" not in shown(plan) and "<u>" not in shown(plan)
