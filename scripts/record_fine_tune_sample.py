"""Run by real Transformers 5 and PEFT: writes notebooks/samples/fine-tune and fine-tune-lora.

The model is a tiny Llama, saved with two common mistakes. The weights are seeded, and not trained.
"""

import shutil
from pathlib import Path

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

SAMPLES = Path(__file__).parents[1] / "notebooks" / "samples"
MODEL, ADAPTER = SAMPLES / "fine-tune", SAMPLES / "fine-tune-lora"
WORDS = ["<unk>", "<s>", "</s>", *"abcdefghijklmnopqrstuvwxyz.,?"]


def main() -> None:
    torch.manual_seed(0)
    for folder in (MODEL, ADAPTER):
        shutil.rmtree(folder, ignore_errors=True)

    words = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, unk_token="<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, unk_token="<unk>", bos_token="<s>", eos_token="</s>")
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 4, "num_attention_heads": 2}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=len(WORDS), architectures=["LlamaForCausalLM"], **sizes))

    # The first mistake: the config is saved before the chat tokens are added.
    model.config.save_pretrained(MODEL)
    tokenizer.add_special_tokens({"additional_special_tokens": ["<user>", "<assistant>"]})
    model.resize_token_embeddings(len(tokenizer))
    tokenizer.save_pretrained(MODEL)
    # The second: the weights are taken from the compiled wrapper.
    save_file(torch.compile(model).state_dict(), MODEL / "model.safetensors", {"format": "pt"})

    # Random factors stand in for trained ones.
    lora = LoraConfig(task_type="CAUSAL_LM", r=2, lora_alpha=4, target_modules=["q_proj", "v_proj"])
    adapted = get_peft_model(model, lora)
    for name, parameter in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(parameter, std=0.1)
    adapted.peft_config["default"].base_model_name_or_path = MODEL.name
    adapted.save_pretrained(ADAPTER, save_embedding_layers=False)
    (ADAPTER / "README.md").unlink()  # an empty template


if __name__ == "__main__":
    main()
