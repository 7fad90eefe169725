import pytest

import ckpt_inspector as ci
from ckpt_inspector.workspace import Selection, Workspace
from ckpt_inspector.workspace.fixing import repaired
from tests.support import copy_case

CASE = "mxnet/sparse-linear"
ERROR = "SymbolBlock doesn't support Parameter 'weight' because its storage type is 'row_sparse'"


@pytest.fixture
def workspace(tmp_path):
    opened = Workspace()
    opened.open(copy_case(CASE, tmp_path))
    yield opened
    opened.close()


def errors(workspace):
    return [finding.code for finding in workspace.findings if finding.severity == "error"]


def test_findings_follow_the_target_and_the_undo_history(workspace):
    original = workspace.checkpoint
    assert not errors(workspace)
    workspace.set_target("mxnet-1.9+gluon")
    assert errors(workspace) == ["sparse-storage"]
    assert workspace.apply("densify")
    assert not errors(workspace)
    workspace.undo()
    assert workspace.checkpoint is original
    assert errors(workspace) == ["sparse-storage"]
    workspace.redo()
    assert (errors(workspace), workspace.can_undo, workspace.can_redo) == ([], True, False)


def test_a_new_edit_drops_the_redo_steps_and_an_idle_one_does_not(workspace):
    workspace.apply("np-shape", on=True)
    workspace.undo()
    assert not workspace.apply("np-shape", on=False)
    assert workspace.can_redo
    workspace.apply("densify")
    assert not workspace.can_redo


@pytest.mark.parametrize("mistake", [lambda w: w.set_target("nonsense-1"), lambda w: w.apply("nonsense")])
def test_a_failure_changes_nothing(workspace, mistake):
    before = dict(vars(workspace))
    with pytest.raises(ci.CheckpointError):
        mistake(workspace)
    assert vars(workspace) == before


def repair(workspace):
    outcome = repaired(workspace.checks.request)
    workspace.advance(outcome.edited)
    return outcome.left


def test_repair_is_one_step_to_undo(workspace):
    workspace.set_target("mxnet-1.9+gluon+np")
    assert repair(workspace) == []
    assert not errors(workspace)
    workspace.undo()
    assert not workspace.checkpoint.history


def test_repair_heeds_a_pasted_error_with_no_target(workspace):
    workspace.set_error(ERROR)
    assert workspace.checks.causes[0].safe_fix
    repair(workspace)
    assert workspace.checkpoint.tensors["weight"].stype == "default"


def test_an_error_is_explained_with_nothing_open():
    workspace = Workspace()
    workspace.set_error(ERROR)
    assert [finding.code for finding in workspace.findings] == ["known-error"]


def test_rows_and_nodes_select_each_other(workspace):
    nodes = workspace.checkpoint.graph.nodes
    workspace.select_tensors(["weight"])
    assert nodes[workspace.selection.node].name == "weight"
    dot = next(index for index, node in enumerate(nodes) if node.op == "dot")
    workspace.select_node(dot)
    assert workspace.selection == Selection(("weight",), dot)


def test_the_selection_keeps_only_names_that_outlive_an_edit(workspace):
    workspace.select_tensors(["weight", "bias"])
    workspace.apply("rename", pattern="^weight$", to="kernel")
    assert workspace.selection.names == ("bias",)
    assert workspace.checkpoint.graph.nodes[workspace.selection.node].name == "bias"


def test_an_observer_is_called_once_and_for_its_topics_only(workspace):
    calls = []
    workspace.observe(lambda: calls.append(1), "checkpoint", "findings")
    workspace.select_tensors(["bias"])
    workspace.apply("densify")
    assert calls == [1]


def test_the_suggested_path_is_free_and_beside_the_source(workspace):
    folder = workspace.checkpoint.files[0].parent
    (folder / "fixed").mkdir()
    assert workspace.unused_path("fixed") == folder / "fixed-2"
