"""Base64 in both directions, by position, so that a payload is decoded only where it is read."""

import base64
import binascii

import numpy as np
from numpy.typing import NDArray

from ...core.computed import Elementwise
from ...core.errors import DamagedError
from ...core.source import Source


class Decoded(Source):
    def __init__(self, text: Source) -> None:
        groups = text.size // 4
        padding = text.read(4 * groups - 2, 2).count(b"=") if groups else 0
        super().__init__(text.name, 3 * groups - padding)
        self._text = text

    def fill(self, offset: int, buffer: memoryview) -> None:
        first, last = offset // 3, -(-(offset + len(buffer)) // 3)
        try:
            buffer[:] = base64.b64decode(self._text.read(4 * first, 4 * (last - first)), validate=True)[offset % 3 :][
                : len(buffer)
            ]
        except (binascii.Error, ValueError) as error:
            raise DamagedError(self.name, f"the base64 text of a tensor is damaged ({error}).") from error


def encoded(data: Source) -> Source:
    def compute(start: int, stop: int) -> NDArray[np.uint32]:
        return np.frombuffer(base64.b64encode(data.read(3 * start, min(3 * stop, data.size) - 3 * start)), np.uint32)

    return Elementwise(data.name, -(-data.size // 3), 4, compute)
