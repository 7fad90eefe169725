"""How a model is quantised, by its config and its tensors' names and types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..analysis.fp8 import FP8_TYPES, Block, grid_of, plain_block, scale_name
from ..core.dtypes import is_float
from ..core.tensor import Shape, Tensor
from .model import Model
from .transformers.sections import Key, Section

# The methods that are FP8 times a scale, each with the block of a config that names none.
_USUAL_BLOCKS: Mapping[str, Block] = {"fp8": (128, 128), "mxfp8": (1, 32)}
_TITLES = {
    **{method: method.upper() for method in ("fp8", "mxfp8", "gptq", "awq", "mxfp4", "nvfp4", "hqq", "aqlm", "eetq")},
    **dict.fromkeys(("bitsandbytes_4bit", "bitsandbytes_8bit"), "bitsandbytes"),
}
# What gives a scheme away where no config names it.
_MARKS = {
    ".qweight": "GPTQ or AWQ",
    ".weight.absmax": "bitsandbytes",
    ".SCB": "bitsandbytes",
    ".weight_packed": "compressed-tensors",
    "_proj_blocks": "MXFP4",
    ".weight_scale_2": "NVFP4",
}
_ACTIVATION_SCALES = ("activation_scale", "input_scale", "scale_input", "qscale_act")
_CACHE_SCALES = (".kv_scale", ".k_scale", ".v_scale")


class Pair(NamedTuple):
    """`block` is None if the scales do not fit the weight."""

    weight: Tensor
    scale: Tensor
    block: Block | None


@dataclass(frozen=True, eq=False)
class Quantisation:
    model: Model

    # What the config says

    @cached_property
    def declared(self) -> Mapping[Key, Mapping[str, Any]]:
        """Each `quantization_config`, by its path. Transformers also looks in the config of the text model."""
        return {
            (*section.path, key): value
            for section in Section((), self.model.config).walk()
            for key in ("quantization_config", "compression_config")
            if isinstance(value := section.values.get(key), Mapping) and value
        }

    @property
    def settings(self) -> Mapping[str, Any]:
        return next(iter(self.declared.values()), {})

    @property
    def method(self) -> str:
        """Empty if the config names no quantisation."""
        if self.settings.get("load_in_4bit") or self.settings.get("load_in_8bit"):
            return "bitsandbytes"
        method = self.settings.get("quant_method")
        return method.lower() if isinstance(method, str) and method else "an unnamed scheme" if self.declared else ""

    @property
    def is_declared_fp8(self) -> bool:
        return self.method in _USUAL_BLOCKS

    @property
    def title(self) -> str:
        return _TITLES.get(self.method, self.method)

    @cached_property
    def block(self) -> Block | None:
        """The config's, or with no config the one that fits all scales."""
        if not self.declared:
            return _inferred_block([(weight.shape or (), scale.shape or ()) for weight, scale in self._scaled_fp8])
        match self.settings.get("weight_block_size", _USUAL_BLOCKS.get(self.method)):
            case [int(rows), int(columns)] if min(rows, columns) > 0:
                return rows, columns
        return None

    # What the tensors show

    @cached_property
    def other_scheme(self) -> str:
        """The name of a scheme that is not FP8 with scales, if it has one."""
        if self.method and not self.is_declared_fp8:
            return self.title
        names = self.model.weights.by_name
        if marked := next((name for name in names if name.endswith(tuple(_MARKS))), None):
            return next(title for mark, title in _MARKS.items() if marked.endswith(mark))
        packed = ("int8", "uint8", "float4_e2m1fn_x2")
        return "packed FP4" if self.method and any(weight.dtype in packed for weight, _ in self._scaled) else ""

    @cached_property
    def pairs(self) -> list[Pair]:
        return [Pair(weight, scale, self._block_of(weight, scale)) for weight, scale in self._scaled_fp8]

    @cached_property
    def unscaled(self) -> list[str]:
        """The FP8 tensors that have no scale."""
        scaled = {weight.name for weight, _ in self._scaled}
        return [t.name for t in self.model.weights.tensors if t.dtype in FP8_TYPES and t.name not in scaled]

    @cached_property
    def stray_scales(self) -> list[str]:
        """Those whose weight is absent, or is not FP8."""
        paired = {pair.scale.name for pair in self.pairs}
        endings = ("_scale_inv", ".weight_scale")
        return [name for name in self.model.weights.by_name if name.endswith(endings) and name not in paired]

    @cached_property
    def runtime_scales(self) -> list[str]:
        """Those of activations and of the attention's cache, which a plain model has no use for."""
        stems = [(pair.weight.name.removesuffix(".weight"), pair.weight.name) for pair in self.pairs]
        wanted = {stem + ("_" if stem == name else ".") + last for stem, name in stems for last in _ACTIVATION_SCALES}
        rows = self.model.weights.tensors
        return [t.name for t in rows if t.name in wanted or (t.name.endswith(_CACHE_SCALES) and t.size == 1)]

    @cached_property
    def _scaled(self) -> list[tuple[Tensor, Tensor]]:
        rows = self.model.weights.by_name
        narrow = (t for t in rows.values() if t.dtype in FP8_TYPES or t.dtype in ("int8", "uint8", "float4_e2m1fn_x2"))
        return [(weight, rows[name]) for weight in narrow if (name := scale_name(weight.name, rows))]

    @property
    def _scaled_fp8(self) -> list[tuple[Tensor, Tensor]]:
        """Without a scale in a shard that is missing, of which nothing is known."""
        return [(w, s) for w, s in self._scaled if w.dtype in FP8_TYPES and s.shape is not None]

    def _block_of(self, weight: Tensor, scale: Tensor) -> Block | None:
        shape, scales = weight.shape or (), scale.shape or ()
        if not (is_float(scale.dtype or "") or scale.dtype == "uint8"):
            return None
        if self.block and len(shape) >= 2 and scales == grid_of(shape, self.block):
            return self.block
        # Under a stated block, only the `weight_scale` of an embedding is for the whole tensor.
        is_stated = self.settings.get("weight_block_size") is not None
        return None if is_stated and not scale.name.endswith(".weight_scale") else plain_block(shape, scales)


def _inferred_block(shapes: Iterable[tuple[Shape, Shape]]) -> Block | None:
    """Blocks are powers of two. At most one of those cuts an axis into a given number of several pieces."""
    grids = [(shape, scales) for shape, scales in shapes if plain_block(shape, scales) is None]
    if not grids or any(len(shape) < 2 or len(scales) != len(shape) for shape, scales in grids):
        return None
    rows, columns = (_side([(shape[axis], scales[axis]) for shape, scales in grids]) for axis in (-2, -1))
    return (rows, columns) if rows and columns else None


def _side(cuts: Sequence[tuple[int, int]]) -> int | None:
    sides = (1 << power for power in range(32))
    return next((side for side in sides if all(-(-size // side) == pieces for size, pieces in cuts)), None)
