"""Runs under real PEFT: trains nothing, but saves seeded adapters, has the product merge them, and compares outputs.

Arguments: a scratch folder, and the product's Python. Prints, for each variant, the largest difference between the
merged model and PEFT's unmerged one, the size of the adapter's effect, and what the product said.
"""

import json
import subprocess
import sys
import warnings
from pathlib import Path

import peft
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

PRODUCT = """
import json, sys
from pathlib import Path
import ckpt_inspector as ci
said = {}
for case in Path(sys.argv[1]).iterdir():
    findings = ci.load(case / "adapter").diagnose("peft", like=case / "base", values=True)
    said[case.name] = {"findings": [f"{f.severity} {f.code}" for f in findings if f.severity != "info" or f.unchecked]}
    try:
        ci.load(case / "base").apply("merge-adapter", source=case / "adapter").export(case / "merged")
    except ci.CheckpointError as error:
        said[case.name]["refusal"] = str(error)
print(json.dumps(said))
"""
SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 30}
TOKENS = torch.arange(3, 27).reshape(2, 12)


def llama(tied=False, **more):
    return tf.LlamaForCausalLM(tf.LlamaConfig(**SIZES, num_key_value_heads=1, tie_word_embeddings=tied, **more))


def tied():
    return llama(tied=True)


def sharing():
    model = llama()
    model.lm_head.weight = model.model.embed_tokens.weight
    return model


def gpt2():
    return tf.GPT2LMHeadModel(tf.GPT2Config(n_embd=16, n_layer=2, n_head=2, vocab_size=30, n_positions=16))


def bert():
    return tf.BertForPreTraining(tf.BertConfig(**SIZES, max_position_embeddings=16))


def t5():
    config = tf.T5Config(d_model=16, d_kv=8, d_ff=24, num_layers=1, num_heads=2, vocab_size=30)
    return tf.T5ForConditionalGeneration(config)


def resnet():
    return tf.ResNetForImageClassification(tf.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1]))


def variant(make, targets, how="", **options):
    return make, how, {"target_modules": targets, **options}


PATTERNS = {"rank_pattern": {r"0\..*_proj": 2, "v_proj": 5}, "alpha_pattern": {"layers.1.mlp.up_proj": 3, "up_proj": 9}}
VARIANTS = {
    "patterns": variant(llama, "all-linear", use_rslora=True, **PATTERNS),
    "layers": variant(llama, ["q_proj", "up_proj"], layers_to_transform=[1], layers_pattern="layers"),
    "dora": variant(llama, r".*(o_proj|down_proj|embed_tokens|lm_head)", use_dora=True),
    "biases": variant(lambda: llama(attention_bias=True), ["q_proj", "k_proj"], lora_bias=True, bias="all"),
    "pickled": variant(tied, ["embed_tokens", "v_proj"], "pickled"),
    "pickled-tie-stays": variant(tied, ["v_proj"], "pickled resized"),
    "pickled-shared-but-untied": variant(sharing, ["embed_tokens"], "pickled"),
    "tied-embedding": variant(tied, ["embed_tokens"]),
    "tied-head": variant(tied, ["lm_head"], use_dora=True),
    "tied-saved-embedding": variant(tied, ["q_proj"], modules_to_save=["embed_tokens"]),
    "tied-saved-head": variant(tied, ["q_proj"], modules_to_save=["lm_head", "norm"]),
    "tie-ensured-saved": variant(tied, ["q_proj"], modules_to_save=["embed_tokens"], ensure_weight_tying=True),
    "tie-ensured-adapted": variant(tied, ["embed_tokens"], ensure_weight_tying=True),
    "resized": variant(llama, ["embed_tokens", "lm_head"], "resized"),
    "resized-tied": variant(tied, ["q_proj"], "resized"),
    "resized-saved": variant(tied, ["q_proj"], "resized", modules_to_save=["embed_tokens", "lm_head"]),
    "conv1d-square": variant(gpt2, ["attn.c_proj"]),
    "conv1d-dora": variant(gpt2, ["c_attn", "c_proj"], use_dora=True),
    "conv1d-then-linear": variant(gpt2, ["attn.c_proj", "lm_head"]),
    "no-prefix": variant(gpt2, ["c_fc"], "bare"),
    "no-prefix-untied": variant(gpt2, ["wte", "c_proj"], "bare"),
    "new-head": variant(bert, ["query", "dense", "word_embeddings"], "classifier", task_type="SEQ_CLS"),
    "new-head-causal": variant(tied, ["q_proj"], "classifier", task_type="SEQ_CLS"),
    "encoder-decoder": variant(t5, ["q", "wo"], task_type="SEQ_2_SEQ_LM"),
    "convolution": variant(resnet, ["convolution"], modules_to_save=["classifier"]),
    "convolution-dora": variant(resnet, ["convolution"], use_dora=True),
}


def shake(parameters):
    with torch.no_grad():
        for parameter in parameters:
            parameter += 0.1 * torch.randn_like(parameter)


def outputs(model):
    torch.manual_seed(0)
    inputs = {"pixel_values": torch.randn(2, 3, 16, 16)} if "resnet" in model.config.model_type else {}
    inputs = inputs or {"input_ids": TOKENS} | (
        {"decoder_input_ids": TOKENS} if model.config.model_type == "t5" else {}
    )
    with torch.no_grad():
        return model.eval()(**inputs).logits


def save(case, make, how, options):
    """Gives the model's class, and its outputs without the adapter and with it."""
    base = make()
    base.config.pad_token_id = 0
    shake(base.parameters())
    weights = case / "base/model.safetensors"
    if "pickled" in how:
        base.config.architectures = [type(base).__name__]
        base.config.save_pretrained(case / "base")
        torch.save(base.state_dict(), case / "base/pytorch_model.bin")
    else:
        base.save_pretrained(case / "base")
    if "bare" in how:
        bare = {name.removeprefix("transformer."): tensor for name, tensor in load_file(weights).items()}
        save_file(bare, weights, {"format": "pt"})
    loader, more = (
        (tf.AutoModelForSequenceClassification, {"num_labels": 3}) if "classifier" in how else (type(base), {})
    )

    def loaded():
        model = loader.from_pretrained(case / "base", **more)
        if "resized" in how:
            model.resize_token_embeddings(34, mean_resizing=False)
        return model

    trained = peft.get_peft_model(loaded(), peft.LoraConfig(r=4, lora_alpha=6, **options))
    shake(parameter for parameter in trained.parameters() if parameter.requires_grad)
    trained.save_pretrained(case / "adapter", safe_serialization="pickled" not in how)
    model = loaded()
    return loader, outputs(model), outputs(peft.PeftModel.from_pretrained(model, case / "adapter"))


def main(scratch, python):
    warnings.simplefilter("ignore")
    tf.logging.set_verbosity_error()
    tf.logging.disable_progress_bar()
    torch.set_num_threads(1)
    saved = {}
    for seed, (name, arguments) in enumerate(VARIANTS.items()):
        torch.manual_seed(seed)
        saved[name] = save(scratch / name, *arguments)
    said = json.loads(subprocess.run([python, "-c", PRODUCT, scratch], check=True, stdout=subprocess.PIPE).stdout)
    for name, (loader, before, wanted) in saved.items():
        if "refusal" not in said[name]:
            merged, report = loader.from_pretrained(scratch / name / "merged", output_loading_info=True)
            said[name]["missing"] = sorted(report["missing_keys"])
            said[name]["difference"] = float((outputs(merged) - wanted).abs().max())
            said[name]["effect"] = float((before - wanted).abs().max())
    print(json.dumps(said))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
