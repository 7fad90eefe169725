"""Other spellings of an operator that compute exactly the same, for releases that lack the one in the file."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from . import releases
from .settings import as_bool, as_ints, ints_text


@dataclass(frozen=True)
class Call:
    """A node, and what is known of its inputs."""

    op: str
    settings: Mapping[str, str]
    dtypes: tuple[str, ...] = ()
    after_relu: bool = False

    @property
    def on_floats(self) -> bool:
        """NumPy operators promote integers and mixed types; the classic ones do not."""
        return len(set(self.dtypes)) == 1 and "float" in self.dtypes[0]

    def text(self, key: str, default: str = "None") -> str:
        return self.settings.get(key, default).strip()

    def flag(self, key: str) -> bool:
        return as_bool(self.settings.get(key))

    def numbers(self, key: str) -> tuple[int, ...]:
        return as_ints(self.settings.get(key)) or ()

    def becomes(self, op: str, *without: str, **changed: str) -> "Call":
        kept = {key: value for key, value in self.settings.items() if key not in without}
        return replace(self, op=op, settings=kept | changed)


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


def twins(call: Call) -> list[Call]:
    """The other spellings of a call, nearest first."""
    found = [call]
    for known in found:  # grows on the way, so twins of twins are reached
        for twin in _next_twins(known):
            if all(twin.op != other.op for other in found):
                found.append(twin)
    return found[1:]


def _next_twins(call: Call) -> Iterator[Call]:
    if call.op in _REWRITES and (rewritten := _REWRITES[call.op](call)):
        yield rewritten
    if call.op in _RENAMED:
        yield call.becomes(_RENAMED[call.op])
    if call.op in _SAME_ON_FLOATS and call.on_floats:
        yield call.becomes(_SAME_ON_FLOATS[call.op])
    if call.op not in _REWRITES:
        for release in releases.releases_with(call.op)[:1]:
            if own := releases.operator(call.op, release):
                yield call.becomes(own.name)


def _pooling_v1(call: Call) -> Call | None:
    """Pooling_v1 pads a maximum with zeros, and divides an overhanging window by the whole kernel."""
    kind, overhangs = call.text("pool_type", "max"), call.text("pooling_convention") == "full"
    differs = (kind == "max" and any(call.numbers("pad")) and (overhangs or not call.after_relu)) or (
        kind == "avg" and overhangs and max(call.numbers("stride"), default=1) > 1
    )
    return None if differs and not call.flag("global_pool") else call.becomes("Pooling")


def _reduction(call: Call) -> Call | None:
    if not call.on_floats or call.text("dtype") not in ("None", call.dtypes[0]) or call.text("initial") != "None":
        return None
    if call.text("axis") != "None" and not call.numbers("axis"):
        return None  # NumPy reduces no axis, and the classic operator all
    return call.becomes(call.op.rpartition("_")[2], "dtype", "initial")


def _transpose(call: Call) -> Call | None:
    axes = call.numbers("axes")
    return call.becomes("transpose", axes=ints_text(axis % len(axes) for axis in axes))


def _concatenate(call: Call) -> Call | None:
    return call.becomes("Concat", "axis", dim=call.text("axis", "0"))


def _flat_concat(call: Call) -> Call | None:
    return call.becomes("_npi_concatenate", "dim", axis="None") if call.text("dim", "1") == "None" else None


def _np_reshape(call: Call) -> Call | None:
    shape = call.numbers("newshape")
    if not shape or call.text("order", "C") != "C" or any(size == 0 or size < -1 for size in shape):
        return None
    return call.becomes("Reshape", "newshape", "order", shape=ints_text(shape))


def _npx_reshape(call: Call) -> Call | None:
    shape = call.numbers("newshape")
    if not shape or call.text("order", "C") != "C" or {0, -3} & set(shape) or (call.flag("reverse") and -6 in shape):
        return None
    commands = tuple(_RESHAPE_COMMANDS.get(size, size) for size in shape)
    return call.becomes("Reshape", "newshape", "order", shape=ints_text(commands))


def _even_split(call: Call) -> Call | None:
    """`_split_v2` also serves uneven splits, by indices."""
    if not any(call.numbers("sections")):
        return None
    return call.becomes("SliceChannel", "indices", "sections", num_outputs=call.text("sections"))


_REWRITES: dict[str, Callable[[Call], Call | None]] = {
    "Pooling_v1": _pooling_v1,
    "Concat": _flat_concat,
    "_contrib_SparseEmbedding": lambda call: call.becomes("Embedding", "deterministic"),
    "_split_v2": _even_split,
    "_np_copy": lambda call: call.becomes("_copy"),
    "_np_reshape": _np_reshape,
    "_np_squeeze": lambda call: call.becomes("squeeze"),
    "_np_transpose": _transpose,
    "_npi_concatenate": _concatenate,
    "_npx_reshape": _npx_reshape,
    **dict.fromkeys(["_np_sum", "_np_prod", "_np_max", "_np_min", "_npi_mean"], _reduction),
}
