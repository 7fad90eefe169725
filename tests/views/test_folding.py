import random
from dataclasses import replace
from graphlib import TopologicalSorter

import pytest

from ckpt_inspector.core.graph import Graph
from ckpt_inspector.views.graph.diagram import build_diagram
from ckpt_inspector.views.graph.folding import enclosing_scopes, first_unfolded, fold, innermost_scope, nearest_holders
from ckpt_inspector.views.graph.grouping import acyclic_groups
from tests.graphs import data, graph_of, layered, operator, parameter, scoped, tied


def names(graph, diagram):
    return ["/".join(box.scope) or graph.nodes[box.node].name for box in diagram.boxes if box.kind != "output"]


def test_plumbing_is_hidden_and_passes_its_input_on():
    graph = layered()
    diagram = build_diagram(graph)
    assert names(graph, diagram) == ["x", "net/a/mul", "net/a/relu", "net/b/mul", "net/b/relu"]
    assert [p.tensor for p in diagram.boxes[1].parameters] == ["net/a/w"]


def test_with_plumbing_every_node_has_a_box_and_order_is_drawn():
    graph = layered()
    diagram = build_diagram(graph, plumbing=True)
    assert names(graph, diagram) == [node.name for node in graph.nodes]
    assert (9, 10) in diagram.links


def test_a_graph_of_nothing_but_plumbing_is_drawn():
    assert len(build_diagram(Graph((operator("init", plumbing="initializer"),), ())).boxes) == 1


def test_a_loop_of_plumbing_leads_nowhere():
    graph = graph_of(operator("a", 1, plumbing="read"), operator("b", 0, plumbing="read"), operator("c", 0))
    assert build_diagram(graph).links == ((0, 1),)


def test_scopes_fold_level_by_level():
    graph = layered()
    flat = build_diagram(graph)
    assert names(graph, fold(graph, flat, set())) == ["x", "net"]
    diagram = fold(graph, flat, {("net",), ("net", "b")})
    assert names(graph, diagram) == ["x", "net/a", "net/b/mul", "net/b/relu"]
    assert diagram.links == ((0, 1), (1, 2), (2, 3), (3, 4))
    assert enclosing_scopes(graph, diagram, {("net",), ("net", "b")}) == [(), ("net",), ("net", "b"), ("net", "b"), ()]


def test_hidden_plumbing_is_held_by_its_scope():
    graph = layered()
    diagram = fold(graph, build_diagram(graph), {("net",)})
    assert [nearest_holders(graph, diagram, node) for node in (1, 9, 10)] == [[1], [1], []]


def test_unfolding_skips_scopes_that_only_wrap_another():
    graph = graph_of(*map(scoped, (operator("a/b/c/one"), operator("a/b/two", 0))))
    assert innermost_scope(graph, fold(graph, build_diagram(graph), ()).boxes[0]) == ("a", "b")


def test_a_graph_without_scopes_stays_as_it_is():
    flat = build_diagram(tied())
    assert fold(tied(), flat, first_unfolded(tied(), flat)) == flat


@pytest.mark.parametrize(("units", "expected"), [(3, {"net", "net/0", "net/1"}), (300, {"net"})])
def test_layers_show_at_first_unless_they_are_many(units, expected):
    nodes = [data("x")]
    for layer in (f"net/{block}/{unit}" for block in range(2) for unit in range(units)):
        nodes += [parameter(f"{layer}/w"), operator(f"{layer}/mul", len(nodes) - 1, len(nodes))]
    graph = graph_of(*map(scoped, nodes), operator("init", plumbing="initializer"))
    assert {"/".join(scope) for scope in first_unfolded(graph, build_diagram(graph))} == expected


def test_only_the_group_that_a_path_returns_to_is_split():
    # Box 0 is ready from the start, but belongs with box 4.
    assert acyclic_groups("cabac", [(1, 2), (2, 3), (3, 4), (0, 4)])[0] == [[0, 4], [1], [2], [3]]


def test_a_loop_inside_a_group_does_not_split_it():
    assert acyclic_groups("abb", [(0, 1), (1, 2), (2, 1)])[0] == [[0], [1, 2]]


@pytest.mark.parametrize("seed", range(40))
def test_grouping_makes_no_cycle(seed):
    rng = random.Random(seed)
    order = rng.sample(range(30), 30)
    links = [tuple(order[i] for i in sorted(rng.sample(range(30), 2))) for _ in range(40)]
    keys = [rng.randrange(6) for _ in order]
    groups, _ = acyclic_groups(keys, links)
    assert sorted(box for group in groups for box in group) == list(range(30))
    assert all(len({keys[box] for box in group}) == 1 for group in groups)
    group_of = {box: number for number, group in enumerate(groups) for box in group}
    sorter = TopologicalSorter()
    for source, target in links:
        if group_of[source] != group_of[target]:
            sorter.add(group_of[target], group_of[source])
    sorter.prepare()  # raises on a cycle
    assert len(acyclic_groups([order.index(box) // 5 for box in range(30)], links)[0]) == 6


def test_long_chains_need_no_recursion():
    reads = [operator(f"read{i}", i, plumbing="read") for i in range(3000)]
    steps = [replace(operator(f"step{i}", 3000 + i), scope=(str(i // 2),)) for i in range(3000)]
    graph = graph_of(data("x"), *reads, *steps)
    assert len(fold(graph, build_diagram(graph), ()).links) == 1501


def test_a_tower_starts_unfolded_to_its_layers():
    nodes = [data("x"), operator("init", op="NoOp", plumbing="initializer")]
    for layer in "ab":
        at = len(nodes)
        nodes += [
            parameter(f"{layer}/w"),
            operator(f"tower/{layer}/mul", 0 if layer == "a" else at - 1, at),
            operator(f"tower/{layer}/relu", at + 1),
        ]
    graph = graph_of(*map(scoped, nodes))
    assert first_unfolded(graph, build_diagram(graph)) == {("tower",)}


def test_a_folding_does_not_depend_on_those_before_it():
    graph = layered()
    flat = build_diagram(graph)
    for unfolded in ((), {("net",)}, {("net",), ("net", "b")}, {("net",)}, ()):
        assert fold(graph, flat, unfolded) == fold(graph, build_diagram(graph), unfolded)
