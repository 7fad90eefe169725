"""The commands on a model's folder."""

import json

import ckpt_inspector as ci
from ckpt_inspector.cli import main
from tests.models import folders


def test_an_adapter_has_its_verdict_once_its_base_is_named(tmp_path, capsys):
    adapter = folders.lora(tmp_path / "adapter")
    shallow = folders.llama(tmp_path / "shallow", folders.llama_arrays(layers=1), num_hidden_layers=1)

    def verdict(*options):
        main(["check", str(adapter), "--json", *map(str, options)])
        return {each["target"]: each["verdict"] for each in json.loads(capsys.readouterr().out)["verdicts"]}

    assert verdict() == {"peft": "unchecked", "safetensors": "loads"}
    assert verdict("--like", folders.llama(tmp_path / "base")) == {"peft": "loads", "safetensors": "loads"}
    assert verdict("--like", shallow) == {"peft": "fails", "safetensors": "loads"}


def test_a_report_is_named_after_the_folder_and_has_its_configs_as_text(tmp_path):
    pipeline = folders.pipeline(tmp_path / "painter")
    folders.component(pipeline / "unet", class_name="<script>")
    main(["report", str(pipeline), "-o", str(tmp_path / "report.html")])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    configs = page.partition('<section id="config">')[2]
    assert "<h1>painter</h1>" in page and "<script>" not in page
    assert all(words in configs for words in ("model_index.json", "unet/config.json", "&lt;script&gt;"))


def test_each_command_opens_the_variant_that_is_named(tmp_path, capsys):
    folder = folders.llama(tmp_path / "chat")
    ci.load(folder / "model.safetensors").apply("cast", dtype="float16").export(tmp_path / "half.safetensors")
    (tmp_path / "half.safetensors").rename(folder / "model.fp16.safetensors")
    (folder / "model.safetensors").rename(folder / "model.fp32.safetensors")

    def run(*words):
        status = main([*map(str, words), "--json"])
        return status, json.loads(capsys.readouterr().out)

    assert "--variant one of fp16 and fp32" in run("check", folder)[1]["error"]["message"]
    assert run("check", folder, "--variant", "fp16")[0] == 0
    assert {row["dtype"] for row in run("show", folder, "--variant", "fp16")[1]["tensors"]} == {"float16"}
    assert run("report", folder, "--variant", "fp16", "-o", tmp_path / "report.html")[0] == 0
    run("convert", folder, tmp_path / "half.npz", "--variant", "fp16")
    assert set(ci.load(tmp_path / "half.npz").table()["dtype"]) == {"float16"}
    assert run("fix", folder, "--dry-run", "--variant", "fp16")[0] == 0
    assert list(run("diff", folder, folder, "--variant", "fp32", "--variant-b", "fp16")[1]["counts"]) == ["changed"]
