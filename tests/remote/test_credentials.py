import base64
import json
import pickle
import traceback

import fsspec
import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from ckpt_inspector.recipe import Step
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
    flags = flags_for(options)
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


@pytest.fixture
def stranger(web):
    """Another server with the same files, which has to be asked, and told no secret."""
    with serving(WebServer(web.root)) as server:
        yield server
    assert server.requests
    told = [r for r in server.requests if SECRET in f"{r.query} {r.headers}" or r.headers["Authorization"]]
    assert told == []


def flags_for(options):
    return [f"--storage-option={name}={json.dumps(value)}" for name, value in (options or {}).items()]


def recipe_naming(model, folder):
    return ci.Recipe((Step("match-names", {"like": model}),)).save(folder / "recipe.json")


def test_they_are_not_lent_to_another_server(guarded, stranger):
    checkpoint, other = ci.load(*guarded), f"{stranger.url}/{PATH}"
    assert set(ci.diff(checkpoint, other).status) == {"same"}
    assert checkpoint.apply("match-names", like=other).diagnose(like=other) == checkpoint.diagnose(like=checkpoint)


@pytest.mark.parametrize(
    "line",
    [
        "diff {url} {other}",
        "check {url} --like {other}",
        "fix {url} --recipe {recipe} -o {out}",
        "fix {url} --dry-run --apply match-names_like={other}",
        "scan {url} {other} --workers 0",
        "scan {url} --recipe {recipe} -o {out} --workers 0",
    ],
)
def test_no_command_lends_them_to_another_server(guarded, stranger, tmp_path, line):
    (url, options), other = guarded, f"{stranger.url}/{PATH}"
    values = {"url": url, "other": other, "recipe": recipe_naming(other, tmp_path), "out": tmp_path / "out"}
    assert main([*(word.replace("_", " ").format(**values) for word in line.split()), *flags_for(options)]) == 0


def test_a_scan_lends_them_only_within_the_store_of_its_first_url(guarded, web, stranger, tmp_path):
    url, options = guarded
    recipe = recipe_naming(f"{web.url}/{PATH}", tmp_path)
    rows = ci.scan(
        [url, f"{stranger.url}/{PATH}"], recipe=recipe, output=tmp_path / "out", workers=0, storage_options=options
    )
    assert list(rows.status) == ["copied", "copied"]


def test_they_reach_the_workers_for_a_donor_of_a_donor_in_that_store(guarded, web, stranger, tmp_path):
    url, options = guarded
    inner = Step("fill-missing", {"source": f"{web.url}/{PATH}", "match": "weight"})
    recipe = recipe_naming(ci.Recipe((inner,)).as_option(f"{stranger.url}/{PATH}"), tmp_path)
    rows = ci.scan(url, recipe=recipe, output=tmp_path / "out", workers=1, storage_options=options)
    assert list(rows.status) == ["copied"]


def test_a_url_that_only_a_recipe_names_gets_none(web, stranger, tmp_path):
    folder, recipe = copy_case("mxnet/sparse-linear", web.root), recipe_naming(f"{stranger.url}/{PATH}", tmp_path)
    options = {"headers": {"Authorization": SECRET}}
    rows = ci.scan(folder, recipe=recipe, output=tmp_path / "out", workers=0, storage_options=options)
    assert list(rows.status) == ["copied"]


@pytest.mark.parametrize(
    "line", ["fix {url} -o {to}", "convert {url} {to}/a.npz", "scan {url} --repair -o {to} --table {to}.csv"]
)
def test_an_output_in_another_store_gets_only_the_options_under_its_protocol(web, memory, monkeypatch, line):
    copy_case("mxnet/sparse-linear", web.root)
    web.admits = lambda request: request.headers["Authorization"] == SECRET
    given, connect = [], fsspec.url_to_fs
    monkeypatch.setattr(fsspec, "url_to_fs", lambda url, **options: given.append(options) or connect(url))
    flags = flags_for({"headers": {"Authorization": SECRET}, "memory": {"own": 1}})
    assert main([*line.format(url=f"{web.url}/{PATH}", to=memory).split(), *flags]) == 0
    assert given and all(options == {"own": 1} for options in given)


def test_a_redirect_to_another_server_leaves_them_behind(guarded, web, stranger):
    web.redirect = lambda request: f"{stranger.url}{request.path}"
    assert ci.load(*guarded).stats().equals(ci.load(web.root / PATH).stats())


@pytest.mark.parametrize("is_for_the_session", [False, True])
@pytest.mark.parametrize("options", [{"headers": {"Private-Token": SECRET}}, {"cookies": {"session": SECRET}}])
def test_any_header_follows_a_redirect_only_within_its_server(web, stranger, options, is_for_the_session):
    copy_case("mxnet/sparse-linear", web.root)
    web.admits = lambda request: SECRET in str(request.headers)
    web.redirect = lambda r: r.path.removeprefix("/moved") if r.path.startswith("/moved") else stranger.url + r.path
    checkpoint = ci.load(f"{web.url}/moved/{PATH}", {"client_kwargs": options} if is_for_the_session else options)
    assert checkpoint.graph is not None
