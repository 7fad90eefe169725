"""What a Diffusers model's weights say that the keys of its config must be.

It goes by the names that the library's building blocks give their tensors, and never by the model's class.
"""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...core.text import counted
from ..model import Model
from ..wrappers import is_wrapped
from .weights import Weights, weights_of

_NONE, _ATTENTION, _TRANSFORMER = "no attention", "plain attention", "a transformer"


class Reading(NamedTuple):
    """`found` is the value that the weights imply, as `source` shows. In a list by block, None is any value."""

    key: str
    said: Any
    found: Any
    source: str
    is_sure: bool = True  # no known class gives the key another meaning
    wording: str = ""  # of what was found, where that is no value for the key

    @property
    def agrees(self) -> bool:
        if not isinstance(self.found, list):
            return bool(self.said == self.found)
        said = self.said if isinstance(self.said, list) else [self.said] * len(self.found)
        return len(said) == len(self.found) and all(b in (None, a) for a, b in zip(said, self.found, strict=True))

    @property
    def value(self) -> Any:
        """`found`, in the form that the config has."""
        if not isinstance(self.found, list):
            return self.found
        known = [item for item in self.found if item is not None]
        if not isinstance(self.said, list) and len(set(known)) == 1:
            return known[0]
        fits = isinstance(self.said, list) and len(self.said) == len(self.found)
        others = self.said if fits else known[:1] * len(self.found)
        return [other if item is None else item for item, other in zip(self.found, others, strict=True)]


def is_comparable(model: Model) -> bool:
    """Of a Diffusers model: whether no other finding says that its names or its config cannot be gone by."""
    return model.library == "diffusers" and bool(model.config) and not model.weights.damage and not is_wrapped(model)


def readings(model: Model) -> list[Reading]:
    """For the keys that the config has. A key that it lacks takes the default of a class, which no file tells."""
    weights = weights_of(model)
    reader = _Reader(model.config, weights)
    found = {"unet": reader.unet, "autoencoder": reader.autoencoder, "other": reader.transformer}[weights.layout]()
    # Packed weights have other shapes, and a class of the folder's own may do anything.
    is_plain = not model.config.get("quantization_config") and "auto_map" not in model.config
    return [each._replace(is_sure=each.is_sure and is_plain) for each in found if each.key in model.config]


def _attention_of(block_type: object) -> str:
    """What a block has, by the name of its kind."""
    name = str(block_type)
    if "CrossAttn" in name and "SimpleCrossAttn" not in name and not name.startswith("K"):
        return _TRANSFORMER
    return _ATTENTION if "Attn" in name else _NONE


class _Reader:
    def __init__(self, config: Mapping[str, Any], weights: Weights) -> None:
        self._config, self._weights = config, weights

    def unet(self) -> Iterator[Reading]:
        config, weights = self._config, self._weights
        yield from self._size("in_channels", "conv_in.weight", 1)
        yield from self._size("conv_in_kernel", "conv_in.weight", 2)
        yield from self._size("out_channels", "conv_out.weight", 0)
        yield from self._size("conv_out_kernel", "conv_out.weight", 2)
        if not config.get("concat_conditioning_mask"):
            yield from self._size("conditioning_channels", "controlnet_cond_embedding.conv_in.weight", 1)
        if layers := weights.count(scope := "controlnet_cond_embedding.blocks"):
            names = ["controlnet_cond_embedding.conv_in", *(f"{scope}.{at}" for at in range(1, layers, 2))]
            widths = [weights.size(f"{name}.weight", 0) for name in names]
            yield from self._by_block("conditioning_embedding_out_channels", widths, scope)
        yield from self._blocks("down_blocks", "up_blocks")
        yield from self._attention()
        yield from self._optional_size("time_cond_proj_dim", "time_embedding.cond_proj.weight", 1)
        if (kind := config.get("mid_block_type")) and weights.has("mid_block"):
            found = self._attention_in("mid_block")
            agrees = (_attention_of(kind) == _TRANSFORMER) == (found == _TRANSFORMER)
            yield Reading("mid_block_type", kind, kind if agrees else None, "mid_block", wording=found)
        else:
            yield from self._is_set("mid_block_type", "mid_block")
        yield from self._is_set("addition_embed_type", "add_embedding")
        if weights.has("encoder_hid_proj.weight") or not weights.has("encoder_hid_proj"):
            yield from self._optional_size("encoder_hid_dim", "encoder_hid_proj.weight", 1)
        if weights.has("class_embedding.linear_1") or config.get("class_embed_type") in ("timestep", "projection"):
            yield from self._is_set("class_embed_type", "class_embedding")
        elif config.get("class_embed_type") is None:
            yield from self._optional_size("num_class_embeds", "class_embedding.weight", 0)
        if config.get("addition_embed_type") == "text_time":
            yield from self._size("projection_class_embeddings_input_dim", "add_embedding.linear_1.weight", 1)
        if config.get("time_embedding_type") != "fourier":
            usual = 4 * (weights.size("conv_in.weight", 0) or 0)
            yield from self._size_or_default("time_embedding_dim", "time_embedding.linear_1.weight", 0, usual)
        if weights.has("mid_block"):
            yield self._flag("add_attention", "mid_block.attentions")

    def autoencoder(self) -> Iterator[Reading]:
        yield from self._size("in_channels", "encoder.conv_in.weight", 1)
        yield from self._size("out_channels", "decoder.conv_out.weight", 0)
        yield from self._size("latent_channels", "decoder.conv_in.weight", 1)
        yield from self._size("num_vq_embeddings", "quantize.embedding.weight", 0)
        latent = self._weights.size("decoder.conv_in.weight", 1)
        yield from self._size_or_default("vq_embed_dim", "quantize.embedding.weight", 1, latent)
        yield from self._blocks("encoder.down_blocks", "decoder.up_blocks")
        yield self._flag("use_quant_conv", "quant_conv")
        yield self._flag("use_post_quant_conv", "post_quant_conv")
        yield self._flag("mid_block_add_attention", "encoder.mid_block.attentions")

    def transformer(self) -> Iterator[Reading]:
        """These models differ much more among themselves, so less is sure."""
        config, weights = self._config, self._weights
        if weights.has("transformer_blocks"):
            # Where there is a further list of blocks that the config does not count, it may be part of this count.
            lists = [part for part in weights.children[""] if part.endswith("blocks") and "controlnet" not in part]
            is_sure = len(lists) == 1 + ("num_single_layers" in config and weights.has("single_transformer_blocks"))
            yield from self._count("num_layers", "transformer_blocks", is_sure)
        else:
            yield from self._count("num_layers", "blocks", is_sure=False)
        yield from self._count("num_single_layers", "single_transformer_blocks")
        if weights.rank("pos_embed.proj.weight") == 4:  # a matrix would take a whole patch
            yield from self._size("in_channels", "pos_embed.proj.weight", 1)
        yield from self._size("joint_attention_dim", "context_embedder.weight", 1)
        yield from self._size("pooled_projection_dim", "time_text_embed.text_embedder.linear_1.weight", 1)
        yield from self._size("caption_channels", "caption_projection.linear_1.weight", 1)
        heads, each = config.get("num_attention_heads"), config.get("attention_head_dim")
        for name in ("transformer_blocks.0.attn.to_q.weight", "transformer_blocks.0.attn1.to_q.weight"):
            if type(heads) is int and type(each) is int and (width := weights.size(name, 0)):
                wording = f"a width of {width:,}, and {heads:,} heads of that size make {heads * each:,}"
                yield Reading("attention_head_dim", each, each if width == heads * each else None, name, True, wording)

    def _blocks(self, down: str, up: str) -> Iterator[Reading]:
        weights = self._weights
        blocks = [f"{down}.{at}" for at in range(weights.count(down))]
        widths = [weights.size(f"{block}.resnets.0.conv2.weight", 0) for block in blocks]
        yield from self._by_block("block_out_channels", widths, down)
        yield from self._by_block("layers_per_block", [weights.count(f"{b}.resnets") or None for b in blocks], down)
        for key, scope in (("down_block_types", down), ("up_block_types", up)):
            if isinstance(said := self._config.get(key), list):
                found = [self._attention_in(f"{scope}.{at}") for at in range(weights.count(scope))]
                agrees = list(map(_attention_of, said)) == found
                wording = f"{counted(len(found), 'block')} ({', '.join(found[:8])})"
                yield Reading(key, said, said if agrees else None, scope, wording=wording)

    def _attention_in(self, block: str) -> str:
        first = self._weights.children.get(f"{block}.attentions.0", set())
        return _TRANSFORMER if first & {"transformer_blocks", "transformers"} else _ATTENTION if first else _NONE

    def _attention(self) -> Iterator[Reading]:
        weights = self._weights
        scopes = [f"down_blocks.{at}.attentions.0" for at in range(weights.count("down_blocks"))]
        # The middle block has the last one's settings, and may be the only one that attends.
        if not weights.has(scopes[-1]):
            scopes[-1] = "mid_block.attentions.0"
        keys = [f"{scope}.transformer_blocks.0.attn2.to_k.weight" for scope in scopes]
        if source := next(filter(weights.has, keys), None):
            yield from self._by_block("cross_attention_dim", [weights.size(key, 1) for key in keys], source)
            depths = [weights.count(f"{scope}.transformer_blocks") or None for scope in scopes]
            yield from self._by_block("transformer_layers_per_block", depths, "down_blocks")
        if name := next(filter(weights.has, (f"{scope}.proj_in.weight" for scope in scopes)), None):
            said = bool(self._config.get("use_linear_projection"))
            yield Reading("use_linear_projection", said, weights.rank(name) == 2, name)

    def _by_block(self, key: str, found: list[int | None], source: str) -> Iterator[Reading]:
        """Such a key is one number for all blocks, or one for each. Deeper lists are not followed."""
        said = self._config.get(key)
        if any(found) and all(type(item) is int for item in (said if isinstance(said, list) else [said])):
            yield Reading(key, said, found, source)

    def _size(self, key: str, name: str, axis: int) -> Iterator[Reading]:
        if (size := self._weights.size(name, axis)) is not None and self._config.get(key) is not None:
            yield Reading(key, self._config[key], size, name)

    def _size_or_default(self, key: str, name: str, axis: int, default: int | None) -> Iterator[Reading]:
        """`default` is what null stands for."""
        if (said := self._config.get(key)) is not None:
            yield from self._size(key, name, axis)
        elif (size := self._weights.size(name, axis)) is not None:
            yield Reading(key, said, None if size == default else size, name)

    def _optional_size(self, key: str, name: str, axis: int) -> Iterator[Reading]:
        """Of a part that exists only if the key is set."""
        yield Reading(key, self._config.get(key), self._weights.size(name, axis), name)

    def _count(self, key: str, scope: str, is_sure: bool = True) -> Iterator[Reading]:
        if count := self._weights.count(scope):
            yield Reading(key, self._config.get(key), count, scope, is_sure and type(self._config.get(key)) is int)

    def _flag(self, key: str, scope: str) -> Reading:
        return Reading(key, bool(self._config.get(key)), self._weights.has(scope), scope)

    def _is_set(self, key: str, scope: str) -> Iterator[Reading]:
        """The weights tell whether the key has a value, though not which."""
        said, has = self._config.get(key), self._weights.has(scope)
        if has and said is None:
            yield Reading(key, said, True, scope, wording="tensors, which have no place without it")
        else:
            yield Reading(key, said, said if has else None, scope)
