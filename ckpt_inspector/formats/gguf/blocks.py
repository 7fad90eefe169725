"""GGML's element types. A quantised one stores blocks of elements, which the gguf package turns into floats."""

import numpy as np

from ...core.computed import Elementwise, converted
from ...core.errors import CheckpointError, UnsupportedError
from ...core.extras import import_extra
from ...core.source import Source
from ...core.tensor import Quantised, opaque

# By code: the name, the elements in a block, and its bytes.
TYPES = {
    0: ("float32", 1, 4),
    1: ("float16", 1, 2),
    28: ("float64", 1, 8),
    30: ("bfloat16", 1, 2),
    24: ("int8", 1, 1),
    25: ("int16", 1, 2),
    26: ("int32", 1, 4),
    27: ("int64", 1, 8),
    2: ("q4_0", 32, 18),
    3: ("q4_1", 32, 20),
    6: ("q5_0", 32, 22),
    7: ("q5_1", 32, 24),
    8: ("q8_0", 32, 34),
    9: ("q8_1", 32, 40),
    10: ("q2_k", 256, 84),
    11: ("q3_k", 256, 110),
    12: ("q4_k", 256, 144),
    13: ("q5_k", 256, 176),
    14: ("q6_k", 256, 210),
    15: ("q8_k", 256, 292),
    16: ("iq2_xxs", 256, 66),
    17: ("iq2_xs", 256, 74),
    18: ("iq3_xxs", 256, 98),
    19: ("iq1_s", 256, 50),
    20: ("iq4_nl", 32, 18),
    21: ("iq3_s", 256, 110),
    22: ("iq2_s", 256, 82),
    23: ("iq4_xs", 256, 136),
    29: ("iq1_m", 256, 56),
    34: ("tq1_0", 256, 54),
    35: ("tq2_0", 256, 66),
    39: ("mxfp4", 32, 17),
    40: ("nvfp4", 64, 36),
    41: ("q1_0", 128, 18),
}
CODES = {name: code for code, (name, _, _) in TYPES.items()}
UNDECODED = ("q8_1", "q8_k", "q1_0")  # by the gguf package


def swapped(data: Source, code: int) -> Source:
    """Plain elements in the other byte order. Blocks stay as they are."""
    _, elements, size = TYPES[code]
    return converted(data, np.dtype(f">u{size}"), np.dtype(f"<u{size}")) if elements == 1 else data


def values(stored: Source, code: int, is_big_endian: bool) -> Source:
    name, elements, size = TYPES[code]
    if elements == 1:
        return swapped(stored, code) if is_big_endian else stored
    # Nothing tells the byte order inside blocks: the gguf package's writer leaves it, and its converter swaps it.
    if name in UNDECODED or is_big_endian:
        return opaque(stored, name)

    def compute(start: int, stop: int) -> np.ndarray:
        blocks = stored.elements(np.uint8, start * size, stop * size).reshape(-1, size)
        try:
            gguf = import_extra("gguf", "gguf", f"its {name} blocks")
            return np.asarray(gguf.quants.dequantize(blocks, gguf.GGMLQuantizationType(code)), "<f4")
        except CheckpointError as error:
            raise UnsupportedError(stored.name, str(error)) from error
        except (NotImplementedError, ValueError) as error:
            cause = f"the installed gguf package cannot decode {name}. Upgrade it."
            raise UnsupportedError(stored.name, cause) from error

    return Quantised(stored, Elementwise(stored.name, stored.size // size, 4 * elements, compute))
