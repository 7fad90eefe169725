"""What is kept and what starts afresh, when another checkpoint opens or a fix changes the graph."""

import pytest

import ckpt_inspector as ci
from ckpt_inspector.workspace import Selection
from ckpt_inspector.workspace.loading import load_ahead
from tests.servers import WebServer, serving
from tests.support import FIXTURES, entry

GLUON, TORCH = entry("mxnet/gluon-export"), entry("torch/torch_zip_training_adam")
TARGET, ERROR = "mxnet-1.9+gluon", "its storage type is 'row_sparse'"


def test_fixes_undo_inputs_and_target_come_back_after_several_opens(workspace):
    workspace.set_target(TARGET)
    workspace.set_error(ERROR)
    workspace.set_input("data", (4, 100))
    workspace.apply("densify")
    workspace.apply("np-shape", on=True)
    fixed = workspace.checkpoint
    for other in (GLUON, TORCH, GLUON, TORCH):
        workspace.open(other)
    assert workspace.way_back.label == f"{fixed.name}, 2 fixes"
    workspace.go_back(workspace.way_back)
    assert workspace.checkpoint is fixed
    assert (str(workspace.target), workspace.error, workspace.inputs) == (TARGET, ERROR, {"data": (4, 100)})
    workspace.undo()
    assert len(workspace.checkpoint.history) == 1


def test_going_back_loses_nothing_either(workspace):
    workspace.apply("densify")
    workspace.open(GLUON)
    workspace.apply("np-shape", on=True)
    second = workspace.checkpoint
    workspace.go_back(workspace.way_back)
    assert [session.checkpoint for session in workspace.earlier] == [second]


def test_checkpoints_that_were_only_looked_at_are_let_go(workspace):
    for other in (GLUON, TORCH, GLUON):
        workspace.open(other)
    assert (len(workspace.earlier), workspace.way_back) == (1, None)


def test_a_failed_open_leaves_nothing_open_but_a_way_back(workspace):
    opened, topics = workspace.checkpoint, []
    workspace.set_target(TARGET)
    workspace.observe(lambda: topics.append(workspace.checkpoint), "opened")
    for _ in range(2):
        with pytest.raises(ci.CheckpointError):
            workspace.open("absent.params")
    assert (topics, workspace.findings, workspace.way_back.checkpoint) == ([None], [], opened)
    workspace.open(GLUON)
    assert str(workspace.target) == TARGET


@pytest.mark.parametrize(("other", "target"), [(GLUON, TARGET), (TORCH, "None")])
def test_the_target_stays_where_it_reads_the_format_and_the_error_goes(workspace, other, target):
    workspace.set_target(TARGET)
    workspace.set_error(ERROR)
    workspace.open(other)
    assert (str(workspace.target), workspace.error) == (target, "")


def test_what_is_given_with_nothing_open_is_for_the_next_checkpoint(workspace):
    workspace.clear()
    workspace.set_target(TARGET)
    workspace.set_error(ERROR)
    workspace.open(TORCH)
    assert (str(workspace.target), workspace.error) == (TARGET, ERROR)


def test_a_selected_node_stays_that_node_and_never_becomes_its_weight(workspace):
    workspace.open(GLUON)
    nodes = workspace.checkpoint.graph.nodes
    first, *_, last = (at for at, node in enumerate(nodes) if any(nodes[e.node].tensors for e in node.inputs))
    for index in (first, last):
        workspace.select_node(index)
        before = workspace.selection
        workspace.apply("cut-graph", outputs=[nodes[first].name])
        if index == first:
            assert workspace.checkpoint.graph.nodes[workspace.selection.node].name == nodes[first].name
        else:
            assert workspace.selection == Selection()
        workspace.undo()
        assert workspace.selection == before


def test_a_small_remote_checkpoint_that_was_loaded_ahead_opens_without_a_request(workspace):
    with serving(WebServer(FIXTURES)) as web:
        checkpoint = load_ahead(lambda: ci.load(f"{web.url}/mxnet/gluon-export/model-0000.params"))
        web.requests.clear()
        workspace.open(checkpoint)
        assert web.requests == []
