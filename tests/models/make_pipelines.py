"""python make_pipelines.py PIPELINE OUT

Has Diffusers save sound pipelines and models, and load broken ones. Prints what it said of each, as JSON.
"""

import io
import json
import logging
import shutil
import sys
from pathlib import Path

import diffusers as d
import transformers as t

source, out = map(Path, sys.argv[1:])
BLOCKS = {"block_out_channels": (8, 16), "norm_num_groups": 4}
CROSS = {"down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"), "attention_head_dim": 2, **BLOCKS}
UNET = {**CROSS, "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"), "layers_per_block": 1, "sample_size": 8}
PLAIN = {"down_block_types": ("DownBlock2D", "AttnDownBlock2D"), "up_block_types": ("AttnUpBlock2D", "UpBlock2D")}
HEADS = {"num_attention_heads": 2, "attention_head_dim": 8, "num_layers": 2}
TEXT = {"joint_attention_dim": 16, "pooled_projection_dim": 8}

sd = d.StableDiffusionPipeline.from_pretrained(source)
shared = {name: getattr(sd, name) for name in ("vae", "text_encoder", "tokenizer", "scheduler")}
two = {**shared, "tokenizer_2": sd.tokenizer, "text_encoder_2": t.CLIPTextModelWithProjection(sd.text_encoder.config)}
added = {"addition_embed_type": "text_time", "addition_time_embed_dim": 2, "projection_class_embeddings_input_dim": 20}
xl = d.UNet2DConditionModel(**UNET, **added, cross_attention_dim=32, transformer_layers_per_block=(1, 2))
inpainting = d.UNet2DConditionModel(**UNET, cross_attention_dim=16, in_channels=9, use_linear_projection=True)
control = d.ControlNetModel(**CROSS, cross_attention_dim=16, conditioning_embedding_out_channels=(2, 4))
sd3 = d.SD3Transformer2DModel(**HEADS, **TEXT, caption_projection_dim=16, pos_embed_max_size=4)
sound = {
    "xl": d.StableDiffusionXLPipeline(**two, unet=xl, add_watermarker=False),
    "inpainting": d.StableDiffusionInpaintPipeline(**sd.components | {"unet": inpainting}),
    "control": d.StableDiffusionControlNetPipeline(**sd.components, controlnet=control),
    "sd3": d.StableDiffusion3Pipeline(**two, transformer=sd3, text_encoder_3=None, tokenizer_3=None),
    "ddpm": d.DDPMPipeline(d.UNet2DModel(**BLOCKS, **PLAIN), d.DDPMScheduler()),
    "ldm": d.LDMPipeline(d.VQModel(block_out_channels=(32,)), d.UNet2DModel(**BLOCKS, **PLAIN), d.DDIMScheduler()),
    "flux": d.FluxTransformer2DModel(**HEADS, **TEXT, num_single_layers=1, axes_dims_rope=(2, 2, 4)),
    "pixart": d.PixArtTransformer2DModel(**HEADS, cross_attention_dim=16, caption_channels=8, sample_size=8),
    "tiny": d.AutoencoderTiny(encoder_block_out_channels=(4,) * 4, decoder_block_out_channels=(4,) * 4),
}
for name, made in sound.items():
    made.save_pretrained(out / name, max_shard_size="100KB" if name == "xl" else "1GB")


def edited(file, **keys):
    return lambda folder: (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | keys))


def with_own_code(folder):
    edited("model_index.json", _class_name=["mine", "Mine"])(folder)
    (folder / "mine.py").touch()


broken = {
    "channels": edited("unet/config.json", in_channels=9),
    "layers": edited("vae/config.json", layers_per_block=2),
    "no-vae": lambda folder: shutil.rmtree(folder / "vae"),
    "no-scheduler": lambda folder: shutil.rmtree(folder / "scheduler"),
    "no-weights": lambda folder: (folder / "unet/diffusion_pytorch_model.safetensors").unlink(),
    "no-text-weights": lambda folder: (folder / "text_encoder/model.safetensors").unlink(),
    "remote": with_own_code,
}
said = dict.fromkeys(sound, "")
for name, spoil in broken.items():
    spoil(shutil.copytree(source, out / name))
    d.logging.add_handler(logging.StreamHandler(log := io.StringIO()))
    try:
        d.DiffusionPipeline.from_pretrained(out / name)
    except (OSError, ValueError, RuntimeError) as error:
        log.write(f"{type(error).__name__}: {error}")
    said[name] = log.getvalue()
print(json.dumps(said))
