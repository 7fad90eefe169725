import pytest

from ckpt_inspector.views.folder_listing import checkpoint_files, list_folder, typed_path


def test_entries_come_by_kind_and_then_by_number(tmp_path):
    files = "a.ipynb .secret step-10.pt step-2.pt m.tar.gz tf.index tf.data-00000-of-00001 tvm.params tvm.json tvm.txt"
    for name in files.split():
        (tmp_path / name).touch()
    for name in ("run10", "Run9", ".cache"):
        (tmp_path / name).mkdir()
    (tmp_path / "loop").symlink_to("loop")
    entries, count = list_folder(tmp_path, checkpoint_files)
    kinds = {entry.kind: " ".join(each.label for each in entries if each.kind == entry.kind) for entry in entries}
    assert count == 13
    assert list(kinds.items()) == [
        ("folder", "Run9/ run10/"),
        ("wanted", "m.tar.gz step-2.pt step-10.pt tf.data-00000-of-00001 tf.index tvm.json tvm.params"),
        ("hidden", ".cache/"),
        ("other", "a.ipynb loop tvm.txt"),
    ]


@pytest.mark.parametrize("typed", ["it's a.pt", ' "it\'s a.pt" ', "'it's a.pt'", "\u201cit's a.pt\u201d"])
def test_quotes_around_a_path_go(typed):
    assert typed_path(typed) == "it's a.pt"
