"""A model's folder in the widget."""

import ipywidgets as w
import pytest

import ckpt_inspector as ci
from ckpt_inspector.views.companions import MOST_BYTES
from tests.models import folders
from tests.ui.driving import choose_fix, click, find, open_tab, pane, shown


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = []
    yield lambda *arguments, **options: made.append(ci.Inspector(*arguments, static=True, **options)) or made[-1]
    for inspector in made:
        inspector.close()


def proposed_path(inspector):
    return find(open_tab(inspector, "Export"), w.Text, tooltip="Save to").value


def pick(place, label, button="Choose"):
    find(pane(place, "picker"), w.Select).label = label
    click(place, button)


def read(inspector, label):
    tab = open_tab(inspector, "Files")
    find(tab, w.Select).label = label
    assert inspector.wait(30)
    return shown(tab)


def test_the_header_names_the_folder_and_the_export_goes_beside_it(inspect, tmp_path):
    inspector = inspect(folders.llama(tmp_path / "runs/chat.v2"))
    headline = shown(pane(inspector, "summary")).partition("</summary>")[0]
    assert "<b>chat.v2</b>" in headline and "LlamaForCausalLM" in headline
    assert proposed_path(inspector) == "runs/chat.v2-copy"


@pytest.mark.parametrize("has_config", [True, False])
def test_nothing_is_proposed_inside_the_hub_cache(inspect, tmp_path, has_config):
    snapshot = folders.llama(tmp_path / "hub/models--acme--chat/snapshots/0a1b2c")
    if not has_config:
        (snapshot / "config.json").unlink()
    inspector = inspect(snapshot)
    assert ("<b>acme/chat</b>" in shown(pane(inspector, "summary"))) == has_config
    assert proposed_path(inspector) == ("chat-copy" if has_config else "model-copy")


def test_the_companions_are_read_as_text_and_follow_the_fixes(inspect, tmp_path):
    folder = folders.llama(tmp_path / "model", vocab_size=10)
    (folder / "README.md").write_bytes(b"<script>" + "é".encode() * MOST_BYTES)
    (folder / "spiece.model").write_bytes(b"\xff\x00")
    inspector = inspect(folder)
    assert "vocab_size&quot;: 10" in read(inspector, "config.json")
    assert "&lt;script&gt;é" in (text := read(inspector, "README.md")) and "The first 128" in text
    assert "not text" in read(inspector, "spiece.model")
    inspector.workspace.apply("match-config")
    assert "vocab_size&quot;: 12" in read(inspector, "config.json (edited)")
    inspector.workspace.open(folders.llama_arrays())
    assert "Files" not in find(inspector, w.Tab).titles


def test_the_picker_opens_a_model_folder_or_looks_inside_it(inspect, tmp_path):
    folders.llama(tmp_path / "run")
    folders.pipeline(tmp_path / "run/pipe")
    folders.write_json(tmp_path / "notes/config.json", {})
    inspector = inspect()
    assert [label for label, _ in find(pane(inspector, "picker"), w.Select).options] == ["run/  (model)", "notes/"]
    pick(inspector, "run/  (model)", "Look inside")
    pick(inspector, "pipe/  (model)")
    assert inspector.wait(30) and inspector.checkpoint.path == str(tmp_path / "run/pipe/model_index.json")


def test_the_components_of_a_pipeline_are_the_first_blocks_and_have_their_layers_inside(tmp_path):
    paths = ci.load(folders.pipeline(tmp_path)).structure().set_index("path")["depth"]
    assert [path.partition("/")[0] for path in paths.index[paths == 1]] == ["text_encoder", "unet"]
    assert any(path.startswith("text_encoder/model.layers.*") for path in paths.index)


def test_an_adapter_is_checked_against_the_base_that_is_named(inspect, tmp_path):
    folders.llama(tmp_path / "shallow", folders.llama_arrays(layers=1), num_hidden_layers=1)
    inspector = inspect(folders.lora(tmp_path / "adapter"))
    like = pane(open_tab(inspector, "Findings"), "like")

    def has_errors():
        assert inspector.wait(30)
        return any(finding.severity == "error" for finding in inspector.workspace.findings)

    assert not has_errors()
    click(like, "Browse…")
    pick(like, "shallow/  (model)")
    assert has_errors() and "like=ci.load(" in inspector.to_python()
    assert find(inspector, w.ToggleButton, description="✗ PEFT").value
    find(like, w.Text).value = "absent"
    click(like, "Check")
    assert not has_errors() and "no such file" in shown(like)


def test_weights_that_can_be_read_are_no_all_clear_for_their_folder(inspect, tmp_path):
    inspector = inspect(folders.llama(tmp_path / "model", auto_map={"AutoModelForCausalLM": "modeling.Mine"}))
    assert find(inspector, w.ToggleButton, description="✓ safetensors")
    assert "✓" not in shown(pane(inspector, "strip"))


def test_a_model_in_memory_is_named_and_can_be_removed(inspect, tmp_path):
    inspector = inspect(folders.llama(tmp_path / "model"), like=folders.llama_arrays())
    like = pane(open_tab(inspector, "Findings"), "like")
    click(like, "Check")
    assert find(like, w.Text).value.endswith("(in memory)") and inspector.workspace.like
    click(like, "Remove")
    assert not find(like, w.Text).value and inspector.workspace.like is None


def test_the_form_of_reshard_takes_a_size(inspect, tmp_path):
    inspector = inspect(folders.llama(tmp_path / "model"))
    form = choose_fix(inspector, inspector.checkpoint.remedies["reshard"].title)
    find(form, w.Text).value = "3KB"
    click(form, "Apply")
    assert inspector.wait(30) and inspector.checkpoint.recipe.steps[0].options == {"max_size": 3000}
