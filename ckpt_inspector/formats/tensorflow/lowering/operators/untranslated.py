"""The shapes of operators that have no translation, or none with some settings, such as those of training."""

from collections.abc import Sequence

from .....core.tensor import PartialShape
from ..node import Translation
from ..table import SHAPE_RULES

_Shapes = Sequence[PartialShape | None]
_DRAWN = (
    *("RandomStandardNormal", "TruncatedNormal", "RandomUniformInt", "ParameterizedTruncatedNormal", "Empty"),
    *("StatelessRandomNormal", "StatelessRandomNormalV2", "StatelessTruncatedNormal", "StatelessTruncatedNormalV2"),
    *("StatelessRandomUniformInt", "StatelessRandomUniformIntV2"),
)
_LIKE_THE_FIRST = (
    *("Assign", "AssignAdd", "AssignSub", "ScatterUpdate", "ScatterAdd", "ScatterSub", "Print", "RandomShuffle"),
    *("Cast", "Cumprod", "CumulativeLogsumexp", "Lgamma", "Digamma", "Erfinv", "Bucketize", "PopulationCount"),
    *("Real", "Imag", "ComplexAbs", "Conj", "Angle", "FFT", "FFT2D", "FFT3D", "IFFT", "IFFT2D", "IFFT3D"),
    *("Cholesky", "MatrixInverse", "AsString", "StringToNumber", "StringToHashBucketFast", "StringLower"),
    *("AdjustHue", "AdjustSaturation", "RGBToHSV", "HSVToRGB"),
    *("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3", "QuantizeAndDequantizeV4", "Dequantize"),
)


def _first_size(t: Translation) -> int | None:
    return t.shape(t.inputs[0])[0]


def _batch_norm(t: Translation) -> _Shapes:
    return [t.inputs[0].shape, t.inputs[1].shape, t.inputs[1].shape]


def _cross_entropy(t: Translation) -> _Shapes:
    return [(_first_size(t),), t.inputs[0].shape]


def _looked_up(t: Translation) -> _Shapes:
    _, keys, default = t.inputs
    return [keys.shape] if default.shape == () else []


SHAPE_RULES.update(
    {
        **dict.fromkeys(_DRAWN, lambda t: [t.partial(t.inputs[0])]),
        **dict.fromkeys(_LIKE_THE_FIRST, lambda t: [t.inputs[0].shape]),
        **dict.fromkeys(("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"), _batch_norm),
        **dict.fromkeys(("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"), _cross_entropy),
        **dict.fromkeys(("InTopK", "InTopKV2"), lambda t: [(_first_size(t),)]),
        **dict.fromkeys(("LookupTableFind", "LookupTableFindV2"), _looked_up),
        **dict.fromkeys(("DecodeJpeg", "DecodePng", "DecodeBmp"), lambda t: [(None, None, t.attr("channels") or None)]),
        "Multinomial": lambda t: [(_first_size(t), *(t.partial(t.inputs[1]) or [None]))],
        "Unique": lambda t: [(None,), t.inputs[0].shape],
    }
)
