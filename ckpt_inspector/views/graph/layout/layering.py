"""Step 2: make every link join neighbouring ranks, by adding bends to long links and stubs for undrawn ones."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from .geometry import Link, Size, Stub

STUB_SIZE = (168, 22)


@dataclass
class Layers:
    """Slots are numbered boxes first, then stubs, then bends. `paths` lists the slots that each arrow passes."""

    sizes: list[Size] = field(default_factory=list)
    ranks: list[int] = field(default_factory=list)
    above: list[list[int]] = field(default_factory=list)
    below: list[list[int]] = field(default_factory=list)
    stubs: list[Stub] = field(default_factory=list)
    paths: list[list[int]] = field(default_factory=list)
    first_bend: int = 0

    def add(self, size: Size, rank: int) -> int:
        self.sizes.append(size)
        self.ranks.append(rank)
        self.above.append([])
        self.below.append([])
        return len(self.sizes) - 1

    def join(self, upper: int, lower: int) -> None:
        self.below[upper].append(lower)
        self.above[lower].append(upper)


def build_layers(sizes: Sequence[Size], links: Sequence[Link], ranks: Sequence[int], max_span: int) -> Layers:
    layers = Layers()
    for size, rank in zip(sizes, ranks, strict=True):
        layers.add(size, rank)

    drawn = []
    undrawn: defaultdict[tuple[int, bool], list[int]] = defaultdict(list)
    for source, target in links:
        if 0 < ranks[target] - ranks[source] <= max_span:
            drawn.append((source, target))
        else:
            undrawn[source, True].append(target)
            undrawn[target, False].append(source)

    for (box, outgoing), others in undrawn.items():
        layers.stubs.append(Stub(box, tuple(others), outgoing))
        stub = layers.add(STUB_SIZE, ranks[box] + (1 if outgoing else -1))
        drawn.append((box, stub) if outgoing else (stub, box))

    layers.first_bend = len(layers.sizes)
    # The links of one source share their bends, like branches of one trunk.
    trunks: dict[int, list[int]] = {}
    for source, target in drawn:
        span = layers.ranks[target] - layers.ranks[source]
        trunk = trunks.setdefault(source, [source])
        while len(trunk) < span:
            bend = layers.add((0, 0), layers.ranks[trunk[-1]] + 1)
            layers.join(trunk[-1], bend)
            trunk.append(bend)
        layers.join(trunk[span - 1], target)
        layers.paths.append([*trunk[:span], target])
    return layers
