"""What Transformers 4 takes where a config has no rotary keys. It is at its last release, 4.57, so these are final."""

from typing import Any

_USUAL_THETA = 10_000
_OTHER_THETAS = {
    100: ("dinov3_vit",),
    25_000: ("fuyu", "persimmon"),
    100_000: ("falcon_h1", "helium", "kyutai_speech_to_text"),
    150_000: ("gpt_oss",),
    500_000: (
        *("bitnet", "blt", "blt_global_transformer", "blt_local_decoder", "blt_local_encoder", "csm"),
        *("csm_depth_decoder_model", "ernie4_5", "ernie4_5_moe", "EvollaModel", "flex_olmo", "llama4_text"),
        "mllama_text_model",
    ),
    1_000_000: (
        *("emu3_text_model", "gemma3_text", "gemma3n_text", "lfm2", "minimax", "mixtral", "phimoe"),
        *("qwen2_5_omni_talker", "qwen2_5_omni_text", "qwen2_5_vl_text", "qwen2_vl_text", "qwen3_omni_moe_text"),
    ),
    2_000_000: ("smollm3",),
    5_000_000: ("qwen3_vl_moe_text", "qwen3_vl_text"),
    10_000_000: ("longcat_flash",),
    12_000_000: ("apertus",),
}
_SCALINGS: dict[str, dict[str, Any]] = {
    "apertus": {
        "rope_type": "llama3",
        "factor": 8,
        "original_max_position_embeddings": 8192,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
    },
    "gpt_oss": {
        "rope_type": "yarn",
        "factor": 32,
        "original_max_position_embeddings": 4096,
        "beta_fast": 32,
        "beta_slow": 1,
        "truncate": False,
    },
}


def default_rope(model_type: object) -> tuple[int, dict[str, Any] | None]:
    """Its `rope_theta` and its `rope_scaling`."""
    theta = next((theta for theta, types in _OTHER_THETAS.items() if model_type in types), _USUAL_THETA)
    return theta, _SCALINGS.get(str(model_type))
