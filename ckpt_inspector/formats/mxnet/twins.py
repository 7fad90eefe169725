"""Other spellings of an operator that compute exactly the same, for releases that lack the one in the file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from . import releases
from .settings import Settings, ints_text
from .symbol import SymbolNode


@dataclass(frozen=True)
class Spelling:
    """One way to write a node, and what is known of its inputs."""

    node: SymbolNode
    dtypes: tuple[str, ...] = ()
    after_relu: bool = False

    @property
    def op(self) -> str:
        return self.node.op

    @property
    def settings(self) -> Settings:
        return Settings(self.node)

    @property
    def on_floats(self) -> bool:
        """NumPy operators promote integers and mixed types; the classic ones do not."""
        return len(set(self.dtypes)) == 1 and "float" in self.dtypes[0]

    def with_settings(self, settings: Mapping[str, str]) -> "Spelling":
        return replace(self, node=replace(self.node, settings=settings))

    def becomes(self, op: str, *without: str, **changed: str) -> "Spelling":
        kept = {key: value for key, value in self.node.settings.items() if key not in without}
        return replace(self, node=replace(self.node, op=op, settings=kept | changed))


_MOVED_IN_2 = (
    "all any amax amin atleast_1d atleast_2d atleast_3d copy cumsum diag diagflat diagonal dot max min moveaxis prod "
    "roll squeeze sum trace transpose"
)
_SAME_CODE = [
    *((f"_np_{name}", f"_npi_{name}") for name in _MOVED_IN_2.split()),
    ("_np_broadcast_to", "_npi_broadcast_to"),
    ("_contrib_DeformableConvolution", "_npx_deformable_convolution"),
    ("_contrib_ModulatedDeformableConvolution", "_npx_modulated_deformable_convolution"),
]
_RENAMED = {
    **dict(_SAME_CODE),
    **{new: old for old, new in _SAME_CODE},
    "BatchNorm_v1": "BatchNorm",
    "CuDNNBatchNorm": "BatchNorm",
    "Convolution_v1": "Convolution",
    "_npi_stack": "stack",
    "_npi_zeros": "_zeros",
    "_npi_ones": "_ones",
    "_npi_arange": "_arange",
    "_np_zeros_like": "zeros_like",
    "_np_ones_like": "ones_like",
    "_npx_relu": "relu",
    "_npx_sigmoid": "sigmoid",
}

_UNARY = (
    "arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees exp expm1 fix floor log log10 log1p log2 "
    "negative radians reciprocal sign sin sinh sqrt square tan tanh trunc"
)
_SAME_ON_FLOATS = {
    **{f"_npi_{name}": name for name in _UNARY.split()},
    "_npi_absolute": "abs",
    "_npi_add": "broadcast_add",
    "_npi_subtract": "broadcast_sub",
    "_npi_multiply": "broadcast_mul",
    "_npi_true_divide": "broadcast_div",
    "_npi_power": "broadcast_power",
    "_npi_hypot": "broadcast_hypot",
    "_npi_add_scalar": "_plus_scalar",
    "_npi_subtract_scalar": "_minus_scalar",
    "_npi_rsubtract_scalar": "_rminus_scalar",
    "_npi_multiply_scalar": "_mul_scalar",
    "_npi_true_divide_scalar": "_div_scalar",
    "_npi_rtrue_divide_scalar": "_rdiv_scalar",
    "_npi_power_scalar": "_power_scalar",
    "_npi_rpower_scalar": "_rpower_scalar",
}

# The commands of npx.reshape (copy, copy the rest, merge, split) as Reshape numbers them. It cannot skip (-3).
_RESHAPE_COMMANDS = {-2: 0, -4: -2, -5: -3, -6: -4}


def twins(spelling: Spelling) -> list[Spelling]:
    """The other spellings of a node, nearest first."""
    found = [spelling]
    for known in found:  # grows on the way, so twins of twins are reached
        for twin in _next_twins(known):
            if all(twin.op != other.op for other in found):
                found.append(twin)
    return found[1:]


def _next_twins(spelling: Spelling) -> Iterator[Spelling]:
    if spelling.op in _REWRITES and (rewritten := _REWRITES[spelling.op](spelling)):
        yield rewritten
    if spelling.op in _RENAMED:
        yield spelling.becomes(_RENAMED[spelling.op])
    if spelling.op in _SAME_ON_FLOATS and spelling.on_floats:
        yield spelling.becomes(_SAME_ON_FLOATS[spelling.op])
    if spelling.op not in _REWRITES:
        for release in releases.releases_with(spelling.op)[:1]:
            if own := releases.operator(spelling.op, release):
                yield spelling.becomes(own.name)


def _pooling_v1(spelling: Spelling) -> Spelling | None:
    """Pooling_v1 pads a maximum with zeros, and divides an overhanging window by the whole kernel."""
    settings = spelling.settings
    kind, overhangs = settings.text("pool_type", "max"), settings.text("pooling_convention", "valid") == "full"
    pads, strides = (settings.integers(name, lenient=True) for name in ("pad", "stride"))
    differs = (kind == "max" and any(pads) and (overhangs or not spelling.after_relu)) or (
        kind == "avg" and overhangs and max(strides, default=1) > 1
    )
    return None if differs and not settings.flag("global_pool") else spelling.becomes("Pooling")


def _reduction(spelling: Spelling) -> Spelling | None:
    settings = spelling.settings
    if not spelling.on_floats or settings.text("dtype", "None") not in ("None", spelling.dtypes[0]):
        return None
    if settings.is_set("initial"):
        return None
    if settings.is_set("axis") and not settings.integers("axis", lenient=True):
        return None  # NumPy reduces no axis, and the classic operator all
    return spelling.becomes(spelling.op.rpartition("_")[2], "dtype", "initial")


def _transpose(spelling: Spelling) -> Spelling | None:
    axes = spelling.settings.integers("axes", lenient=True)
    return spelling.becomes("transpose", axes=ints_text(axis % len(axes) for axis in axes))


def _concatenate(spelling: Spelling) -> Spelling | None:
    return spelling.becomes("Concat", "axis", dim=spelling.settings.text("axis", "0"))


def _flat_concat(spelling: Spelling) -> Spelling | None:
    is_flat = spelling.settings.text("dim", "1") == "None"
    return spelling.becomes("_npi_concatenate", "dim", axis="None") if is_flat else None


def _np_reshape(spelling: Spelling) -> Spelling | None:
    shape = spelling.settings.integers("newshape", lenient=True)
    if not shape or spelling.settings.text("order", "C") != "C" or any(size == 0 or size < -1 for size in shape):
        return None
    return spelling.becomes("Reshape", "newshape", "order", shape=ints_text(shape))


def _npx_reshape(spelling: Spelling) -> Spelling | None:
    settings = spelling.settings
    shape, reverse = settings.integers("newshape", lenient=True), settings.flag("reverse")
    if not shape or settings.text("order", "C") != "C" or {0, -3} & set(shape) or (reverse and -6 in shape):
        return None
    commands = tuple(_RESHAPE_COMMANDS.get(size, size) for size in shape)
    return spelling.becomes("Reshape", "newshape", "order", shape=ints_text(commands))


def _even_split(spelling: Spelling) -> Spelling | None:
    """`_split_v2` also serves uneven splits, by indices."""
    if not any(spelling.settings.integers("sections", lenient=True)):
        return None
    return spelling.becomes("SliceChannel", "indices", "sections", num_outputs=spelling.settings.text("sections"))


_REWRITES: dict[str, Callable[[Spelling], Spelling | None]] = {
    "Pooling_v1": _pooling_v1,
    "Concat": _flat_concat,
    "_contrib_SparseEmbedding": lambda spelling: spelling.becomes("Embedding", "deterministic"),
    "_split_v2": _even_split,
    "_np_copy": lambda spelling: spelling.becomes("_copy"),
    "_np_reshape": _np_reshape,
    "_np_squeeze": lambda spelling: spelling.becomes("squeeze"),
    "_np_transpose": _transpose,
    "_npi_concatenate": _concatenate,
    "_npx_reshape": _npx_reshape,
    **dict.fromkeys(["_np_sum", "_np_prod", "_np_max", "_np_min", "_npi_mean"], _reduction),
}
