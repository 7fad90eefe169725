"""Optimizer slots under their parameters."""

from dataclasses import replace

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.tensor import Slot
from ckpt_inspector.views.static_summary import StaticSummary
from ckpt_inspector.views.table.columns import SLOT_MARK
from ckpt_inspector.views.table.rows import TableRows
from tests.support import entry
from tests.tensors import tensor_of
from tests.ui.driving import find, shown
from tests.ui.test_table_pane import User


def slot(name, owner):
    return replace(tensor_of([0.0], name=name), role="optimizer", slot=Slot(0, 0, owner))


ROWS = [tensor_of([1.0], name="w"), tensor_of([1.0], name="b"), slot("z", "b"), slot("m", "w"), slot("lost", None)]


def outline(user):
    """The names, with a dot before those that are indented."""
    if user.static:
        return [line.replace(SLOT_MARK, ".").split()[0] for line in user.lines()]
    return ["." * ("slot" in marks) + cells[0] for cells, marks, _ in user.view.listing["rows"]]


@pytest.mark.parametrize("static", [False, True])
def test_slots_stay_under_their_parameter_and_can_be_hidden(static):
    user = User(static)
    switch = find(user.pane, w.Checkbox, hidden=True, description="Optimizer state")
    assert switch.layout.display == "none"
    user.pane.show(TableRows(ROWS))
    assert outline(user) == ["w", ".m", "b", ".z", "lost"]
    user.pane._sort_by("name")
    assert outline(user) == ["b", ".z", "lost", "w", ".m"]
    user.search.value = "z"
    assert outline(user) == ["z"]
    user.search.value, switch.value = "", False
    assert (outline(user), user.footer()) == (["b", "w"], "2 of 5 tensors · all float64, dense")
    user.pane.show(TableRows(ROWS[2:]))
    assert outline(user) == ["lost", "m", "z"]


def test_a_checkpoint_shown_by_itself_nests_them_too():
    assert ">└ m</td>" in StaticSummary("model", {}, ROWS, []).html()
    assert [line[2:5] for line in StaticSummary("model", {}, ROWS, []).text().splitlines()[-5:-1]] == [
        "w  ",
        "└ m",
        "b  ",
        "└ z",
    ]


def test_selecting_a_slot_selects_the_node_of_its_parameter():
    inspector = ci.Inspector(entry("mxnet/states-trainer-adam"), static=True)
    checkpoint, workspace = inspector.checkpoint, inspector.workspace
    name, owner = checkpoint.states()[["name", "parameter_name"]].iloc[-1]
    workspace.select_tensors([name])
    assert workspace.selection.names == (name,)
    assert checkpoint.graph.nodes[workspace.selection.node].tensors == (owner,)
    assert " picked" in shown(inspector)
    inspector.close()
