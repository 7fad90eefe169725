"""The commands on a model's folder."""

import json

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
