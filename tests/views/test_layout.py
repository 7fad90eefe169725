import random
from itertools import pairwise

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.views.graph.diagram import build_diagram
from ckpt_inspector.views.graph.layout import Stub, lay_out
from tests.graphs import REAL_GRAPHS, write_symbol

BOX = (80, 30)


def centre(rect):
    return rect.x + rect.width // 2


def assert_sound(layout, sizes, links):
    """Boxes keep their size and apart, no arrow crosses one, and every link is drawn or named by two stubs."""
    assert [(rect.width, rect.height) for rect in layout.rects[: len(sizes)]] == sizes
    left, top, width, height = np.array(layout.rects).T
    right, bottom = left + width, top + height
    assert left.min() >= 0 and top.min() >= 0 and right.max() <= layout.width and bottom.max() <= layout.height

    def boxes_within(x0, y0, x1, y1):
        return np.count_nonzero((left < x1) & (x0 < right) & (top < y1) & (y0 < bottom))

    for corners in zip(left, top, right, bottom, strict=True):
        assert boxes_within(*corners) == 1
    for source, target, points in layout.routes:
        assert points[0][1] == bottom[source] and left[source] <= points[0][0] <= right[source]
        assert points[-1][1] == top[target] and left[target] <= points[-1][0] <= right[target]
        for (x0, y0), (x1, y1) in pairwise(points):
            assert y0 < y1
            assert boxes_within(min(x0, x1), y0, max(x0, x1), y1) == 0

    drawn = [(source, target) for source, target, _ in layout.routes if max(source, target) < len(sizes)]
    leaving = [(stub.box, other) for stub in layout.stubs if stub.outgoing for other in stub.others]
    arriving = [(other, stub.box) for stub in layout.stubs if not stub.outgoing for other in stub.others]
    assert sorted(leaving) == sorted(arriving)
    assert sorted(drawn + leaving) == sorted(set(links))


@pytest.mark.parametrize("name", REAL_GRAPHS)
def test_real_graphs(name, tmp_path):
    graph = ci.load(write_symbol(name, tmp_path)).graph
    diagram = build_diagram(graph)
    sizes = [(20 + 6 * len(graph.nodes[box.node].name), 38 + 16 * len(box.parameters)) for box in diagram.boxes]
    assert_sound(lay_out(sizes, diagram.links), sizes, diagram.links)


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed):
    rng = random.Random(seed)
    count = rng.randint(1, 50)
    sizes = [(rng.randint(5, 250), rng.randint(5, 120)) for _ in range(count)]
    links = [(rng.randrange(count), rng.randrange(count)) for _ in range(rng.randint(0, 3 * count))]
    if seed % 2:
        links = [(min(link), max(link)) for link in links]
    assert_sound(lay_out(sizes, links, max_span=rng.choice([1, 4, 60])), sizes, links)


def test_no_boxes():
    assert lay_out([], []).rects == ()


def test_a_chain_deeper_than_the_recursion_limit_is_straight():
    layout = lay_out([(40 + 7 * (i % 9), 30) for i in range(3000)], pairwise(range(3000)))
    assert len({centre(rect) for rect in layout.rects}) == 1
    assert {len(route.points) for route in layout.routes} == {2}


def test_a_link_past_the_span_cap_becomes_stubs():
    links = [*pairwise(range(6)), (0, 5)]
    assert lay_out([BOX] * 6, links, max_span=5).stubs == ()
    assert lay_out([BOX] * 6, links, max_span=4).stubs == (Stub(0, (5,), True), Stub(5, (0,), False))


def test_a_loop_is_cut_where_it_returns_to_its_entry():
    layout = lay_out([BOX] * 4, [(3, 1), (1, 2), (2, 0), (0, 1)])
    assert layout.stubs == (Stub(0, (1,), True), Stub(1, (0,), False))


def test_a_side_chain_sits_just_above_its_use():
    layout = lay_out([BOX] * 8, [*pairwise(range(6)), (6, 7), (7, 5)])
    assert [layout.rects[i].y for i in (6, 7)] == [layout.rects[i].y for i in (3, 4)]


def test_an_avoidable_crossing_is_avoided():
    layout = lay_out([BOX] * 4, [(0, 2), (0, 3), (1, 2)])
    x = [centre(rect) for rect in layout.rects]
    assert (x[0] < x[1]) == (x[3] < x[2])
