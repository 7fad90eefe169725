from pathlib import Path

import pytest

import ckpt_inspector as ci
from ckpt_inspector.workspace.uploads import load_uploaded
from tests.support import FIXTURES, entry

FILES = [(path.name, path.read_bytes()) for path in sorted((FIXTURES / "mxnet/sparse-linear").glob("model-*"))]


@pytest.mark.parametrize("lead", ["", "../../", "/", "C:\\Users\\me\\"])
def test_uploads_stay_in_a_folder_that_is_deleted_on_closing(workspace, lead):
    workspace.open(load_uploaded(workspace.uploads.store([(lead + name, content) for name, content in FILES])))
    (folder,) = {file.parent for file in workspace.checkpoint.files}
    assert folder.parent.name.startswith("ckpt-upload-")
    assert len(workspace.checkpoint.files) == 2
    assert workspace.unused_path("fixed").parent == Path.cwd()
    workspace.close()
    assert not folder.exists()


@pytest.mark.parametrize("order", [1, -1])
def test_files_that_come_one_after_the_other_pair_up(workspace, order):
    assert [len(load_uploaded(workspace.uploads.store([file])).files) for file in FILES[::order]] == [1, 2]


def test_a_name_that_came_before_replaces_nothing_and_pairs_with_nothing_old(workspace):
    first = load_uploaded(workspace.uploads.store(FILES))
    second = load_uploaded(workspace.uploads.store([(FILES[0][0], entry("mxnet/v2-dtypes").read_bytes())]))
    assert len(second.files) == 1
    assert first.array("bias").shape


def test_several_files_open_as_themselves_beside_an_earlier_upload(workspace):
    workspace.uploads.store([("last.ckpt", entry("torch/torch_zip_training_adam").read_bytes())])
    assert load_uploaded(workspace.uploads.store(FILES)).format == "mxnet"


def test_pieces_are_asked_for_in_order_and_empty_files_need_none(workspace):
    upload, asked = workspace.uploads.begin([("empty", 0), ("a", 3), ("b", 1)]), []
    while upload.wanted:
        asked.append(upload.wanted)
        upload.write(b"x")
    assert asked == [(1, 0), (1, 1), (1, 2), (2, 0)]
    assert [path.read_bytes() for path in workspace.uploads.finish(upload)] == [b"", b"xxx", b"x"]


def test_what_cannot_be_stored_is_refused(workspace):
    with pytest.raises(ci.CheckpointError, match=r"disk has .* free"):
        workspace.uploads.begin([("a", 1 << 60)])
    with pytest.raises(ci.CheckpointError, match="changed during the upload"):
        workspace.uploads.begin([("a", 1)]).write(b"")
