"""What every format promises holds for each kind of folder too."""

import json
import subprocess
import sys
from functools import partial

import pytest

import ckpt_inspector as ci
from tests.models import folders

KINDS = {
    "safetensors": folders.llama,
    "pickled shards": partial(folders.llama, weights="pytorch_model.bin", shards=2),
    "adapter": folders.lora,
    "component": folders.component,
    "pipeline": folders.pipeline,
}
TARGETS = (None, "transformers-4", "transformers-5", "peft", "diffusers", "safetensors", "torch-2.6")


@pytest.fixture(params=KINDS)
def folder(request, tmp_path):
    return KINDS[request.param](tmp_path / "m")


def test_a_sound_folder_fails_nowhere_that_it_is_meant_for(folder):
    assert "fails" not in set(ci.load(folder).verdicts().verdict)


def test_any_file_cut_short_is_told_by_name_and_raises_nothing_else(folder):
    for file in ci.load(folder).files:
        data = file.read_bytes()
        for size in (0, len(data) // 2):
            file.write_bytes(data[:size])
            try:
                ckpt = ci.load(folder)
                messages = [ckpt.summary()["Format"], *(f.message for target in TARGETS for f in ckpt.diagnose(target))]
            except ci.CheckpointError as error:
                messages = [str(error)]
            is_needed = "tokenizer" not in file.name and "scheduler" not in file.name
            assert not is_needed or any(file.name in message for message in messages), (file, size)
        file.write_bytes(data)


@pytest.mark.parametrize("odd", [None, "x", -1, [], [[]], {"a": None}])
def test_a_config_with_values_of_any_type_gives_findings_and_no_traceback(folder, odd):
    for file in (file for file in ci.load(folder).files if file.name.endswith(("config.json", "model_index.json"))):
        text = file.read_text()
        for key in (config := json.loads(text)):
            folders.write_json(file, config | {key: odd})
            ckpt = ci.load(folder)
            assert ckpt.name in repr(ckpt), (file, key)
        file.write_text(text)


@pytest.mark.parametrize("name", ["x.safetensors", "x.pt", "x.npz"])
def test_a_conversion_keeps_every_value_and_names_every_companion(folder, tmp_path, name):
    ckpt = ci.load(folder)
    said, converted = " ".join(ckpt.export(tmp_path / name).losses), ci.load(tmp_path / name)
    assert {name: converted.array(name).tobytes() for name in converted.tensors} == {
        name: ckpt.array(name).tobytes() for name in ckpt.tensors
    }
    assert all(file in said for file in folders.files_in(folder) if file.endswith(".json") and ".index" not in file)


def test_no_library_is_imported(tmp_path):
    code = (
        "import sys, ckpt_inspector as ci\n"
        "for path in sys.argv[1:]: repr(ci.load(path))\n"
        "print(sorted({'torch', 'transformers', 'peft', 'diffusers', 'tokenizers'} & sys.modules.keys()))"
    )
    paths = [make(tmp_path / kind) for kind, make in KINDS.items()]
    assert subprocess.run([sys.executable, "-c", code, *paths], capture_output=True, text=True).stdout == "[]\n"
