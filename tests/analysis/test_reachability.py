from ckpt_inspector.analysis.reachability import reachable


def test_each_item_comes_once_and_the_nearest_first():
    edges = {"a": "bc", "b": "da", "c": "cd", "d": "", "apart": "a"}
    assert reachable("aa", edges.__getitem__) == ["a", "b", "c", "d"]


def test_a_long_chain_needs_no_recursion():
    assert len(reachable([50_000], lambda number: [number - 1] if number else [])) == 50_001
