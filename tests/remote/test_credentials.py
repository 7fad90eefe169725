import base64
import json
import pickle
import traceback

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.servers import WebServer, serving
from tests.support import copy_case

SECRET = "hunter2-xyzzy"
PATH = "sparse-linear/model-0001.params"


@pytest.fixture(params=["password", "query", "header"])
def guarded(request, web):
    """A URL and its storage_options, on a server that admits nothing without the secret."""
    copy_case("mxnet/sparse-linear", web.root)
    basic = base64.b64encode(f"me:{SECRET}".encode()).decode()
    web.admits = lambda r: SECRET in r.query or r.headers["Authorization"] in (SECRET, f"Basic {basic}")
    return {
        "password": (f"{web.url.replace('//', f'//me:{SECRET}@')}/{PATH}", None),
        "query": (f"{web.url}/{PATH}?X-Signature={SECRET}", None),
        "header": (f"{web.url}/{PATH}", {"headers": {"Authorization": SECRET}}),
    }[request.param]


def test_nothing_that_is_shown_or_saved_holds_them(guarded, tmp_path):
    url, options = guarded
    checkpoint = ci.load(url, storage_options=options)
    assert checkpoint.graph is not None
    edited = (
        ci.load({n: checkpoint.array(n) for n in checkpoint.tensors})
        .apply("rename", pattern="^", to="module.")
        .apply("match-names", like=checkpoint if options else url)
    )
    report = edited.export(tmp_path / "out.npz")
    assert len(edited.recipe) == 2
    shown = [checkpoint._repr_html_(), checkpoint.files, checkpoint.steps(), checkpoint.diagnose(like=url), report]
    saved = [edited.recipe.to_json(), checkpoint.recipe.to_python(), pickle.dumps([checkpoint.path, edited.recipe])]
    scanned = ci.scan(url, storage_options=options, workers=0).to_json()
    assert '"mxnet"' in scanned
    assert SECRET not in repr([shown, saved, scanned])


@pytest.mark.parametrize("fault", [403, 404, 418, 503, "drop"])
def test_no_error_or_traceback_holds_them(guarded, web, fault):
    web.faults = [fault] * 200
    with pytest.raises(ci.CheckpointError, match=PATH) as raised:
        ci.load(*guarded)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


def test_the_command_line_prints_none(guarded, tmp_path, capsys):
    url, options = guarded
    flags = [f"--storage-option={name}={json.dumps(value)}" for name, value in (options or {}).items()]
    assert main(["show", url, "--json", *flags]) == main(["diff", url, url, *flags]) == 0
    assert main(["report", url, "-o", str(tmp_path / "report.html"), *flags]) == 0
    assert main(["fix", url, *flags]) == main(["show", "a", url, "--storage-opts", f"secret={SECRET}"]) == 2
    assert SECRET not in "".join(capsys.readouterr()) + (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_saved_notebook_holds_none(guarded):
    url, options = guarded
    inspector = ci.Inspector(ci.load(url, options) if options else url, static=True)
    assert inspector.checkpoint.format == "mxnet"
    assert SECRET not in repr(w.Widget.get_manager_state())
    inspector.close()


def test_they_are_not_lent_to_another_server(guarded, web):
    with serving(WebServer(web.root)) as other:
        assert set(ci.diff(ci.load(*guarded), f"{other.url}/{PATH}").status) == {"same"}
    assert [r for r in other.requests if r.query or r.headers["Authorization"]] == []
