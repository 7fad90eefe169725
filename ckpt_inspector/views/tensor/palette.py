"""What the plots and the text around them agree on. Each colour reads on light and dark themes."""

WIDTH_PX = 520
INK = "#868686"
ACCENT = "#2f8be0"
WARM = "#ee7d1e"
NAN = "#e52bc4"
INF = "#14a852"
