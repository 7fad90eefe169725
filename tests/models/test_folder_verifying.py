"""`verify_with` gives a folder to its own library, and never one that names code."""

import json

import pytest

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of
from tests.models import folders
from tests.support import run_in

# One process saves each kind of folder and runs its trial, since importing the libraries is what takes the time.
_SAVE = """
import sys, diffusers, peft, transformers as t
sizes = dict(vocab_size=12, hidden_size=8, intermediate_size=16, num_hidden_layers=1, num_attention_heads=2)
model = t.LlamaForCausalLM(t.LlamaConfig(**sizes))
model.save_pretrained(sys.argv[1] + "/model", variant="fp16")
peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["q_proj"])).save_pretrained(sys.argv[1] + "/adapter")
blocks = dict(down_block_types=["DownBlock2D"], up_block_types=["UpBlock2D"], block_out_channels=[8])
unet = diffusers.UNet2DModel(layers_per_block=1, norm_num_groups=4, **blocks)
diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler()).save_pretrained(sys.argv[1] + "/pipeline")
exec(open(sys.argv[2]).read())
import json
print(json.dumps([trial(job, None)[0] for job in json.loads(sys.argv[3])]))
"""


def trial_for(folder):
    return state_of(ci.load(folder)).contents.trial({})


def test_a_folder_with_code_is_not_given_to_its_library(tmp_path):
    model = folders.llama(tmp_path / "m", auto_map={"AutoModel": "mine.Model"})
    assert trial_for(model).job == {"shards": ["model.safetensors"]}
    (folders.pipeline(tmp_path / "p") / "unet/mine.py").touch()
    assert trial_for(tmp_path / "p") is None


@pytest.mark.judge
def test_each_library_loads_its_folder(tmp_path):
    like = {
        "model": folders.llama(tmp_path / "like/model", weights="model.fp16.safetensors"),
        "adapter": folders.lora(tmp_path / "like/adapter"),
        "pipeline": folders.pipeline(tmp_path / "like/pipeline"),
        "pipeline/unet": tmp_path / "like/pipeline/unet",
    }
    jobs = [{**trial_for(folder).job, "folder": str(tmp_path / name)} for name, folder in like.items()]
    printed = run_in("hf", "-c", _SAVE, tmp_path, trial_for(like["model"]).script, json.dumps(jobs))
    model, adapter, pipeline, unet = json.loads(printed.splitlines()[-1])
    assert model.endswith("as LlamaForCausalLM, with no tensor missing or ignored.")
    assert "LoraConfig and 2 tensors" in adapter
    assert pipeline.endswith("as DDPMPipeline.")
    assert unet.endswith("as UNet2DModel, with no tensor missing or ignored.")
