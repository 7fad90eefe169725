"""What the plots and the text around them agree on. Each colour reads on light and dark themes."""

from typing import NamedTuple


class Size(NamedTuple):
    """In CSS pixels."""

    width: int
    height: int


WIDTH_PX = 520
PLOT_SIZE = Size(WIDTH_PX, 190)
INK = "#868686"
ACCENT = "#2f8be0"
WARM = "#ee7d1e"
NAN = "#e52bc4"
INF = "#14a852"
