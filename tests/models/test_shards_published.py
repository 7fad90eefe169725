"""Published models have no error, and give the same outputs in Transformers after `reshard`."""

import shutil

import pytest

import ckpt_inspector as ci
from tests.support import run_in

CLASSES = {
    "distilbert/distilgpt2": "AutoModelForCausalLM",
    "google-t5/t5-small": "AutoModelForSeq2SeqLM",
    "openai/whisper-tiny": "AutoModelForSpeechSeq2Seq",
    "sentence-transformers/all-MiniLM-L6-v2": "AutoModel",
}
NEEDED = ["model.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json", "generation_config.json"]
NEEDED += ["modules.json", "1_Pooling/config.json"]
COMPARE = """
import sys, torch, transformers

def outputs(name, folder):
    model, report = getattr(transformers, name).from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"], report
    ids = torch.tensor([[5, 17, 250, 3]])
    sound = torch.linspace(-1, 1, 80 * 3000).reshape(1, 80, 3000)
    inputs = {model.main_input_name: ids if model.main_input_name == "input_ids" else sound}
    with torch.no_grad():
        return model(**inputs, **({"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}))[0]

for name, source, resharded in zip(*[iter(sys.argv[1:])] * 3):
    torch.testing.assert_close(outputs(name, resharded), outputs(name, source), rtol=1e-5, atol=1e-5)
    print("same")
"""


def errors(ckpt):
    findings = (each for target in (None, "transformers-4", "transformers-5") for each in ckpt.diagnose(target))
    return [str(finding) for finding in findings if finding.severity == "error"]


@pytest.mark.judge
def test_published_models_have_no_error_and_the_same_outputs_after_reshard(tmp_path):
    from huggingface_hub import snapshot_download

    arguments = []
    for model, class_name in CLASSES.items():
        source, out = snapshot_download(model, allow_patterns=NEEDED), tmp_path / class_name
        ci.load(source).apply("reshard", max_size="50MB").export(out)
        assert errors(ci.load(source)) == errors(ci.load(out)) == [], model
        assert len(list(out.glob("model-*.safetensors"))) > 1 and not (out / "model.safetensors").exists()
        arguments += [class_name, source, out]
    assert run_in("hf", "-c", COMPARE, *arguments).split() == ["same"] * len(CLASSES)
    shutil.rmtree(tmp_path)  # pytest would keep the 800 MB
