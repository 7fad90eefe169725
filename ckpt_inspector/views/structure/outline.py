"""Which blocks are in sight."""

from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from ...core.tensor import Tensor
from .blocks import Block, Structure

FIRST_LINES = 18
MOST_LINES = 500
_FEW_LINES = 9
_FEW_MEMBERS = 8
_MAIN_SHARE = 0.5
_SMALL_SHARE = 0.05


class Line(NamedTuple):
    """A block in sight, as `Checkpoint.structure` lists it. `repeats` and `equal` are None unless it is a series."""

    name: str
    path: str
    depth: int
    repeats: int | None
    equal: bool | None
    tensors: int
    nbytes: int
    share: float


class Outline:
    """A block is open or closed. An open series is folded, and shows what each member holds, or lists its members."""

    def __init__(self, tensors: Sequence[Tensor]) -> None:
        self.structure = Structure(tensors)
        self.root = self.structure.root
        self._open = {self.root.key}
        self._is_folded: dict[str, bool] = {}  # where the user has chosen
        self._model_bytes = np.where(self.structure.is_optimizer, 0, self.structure.nbytes)
        self._model_total = self._model_bytes.sum()
        self._open_largest()

    def is_open(self, block: Block) -> bool:
        return block.key in self._open

    def is_folded(self, block: Block) -> bool:
        """A few stages of different sizes say more one by one than added up."""
        if not block.merged_parts:
            return False
        is_state = bool(self.structure.is_optimizer[block.rows[0]])
        return self._is_folded.get(block.key, block.is_even or is_state or len(block.members) > _FEW_MEMBERS)

    def inside(self, block: Block) -> list[Block]:
        """What is in sight directly inside a block."""
        return self._parts(block) if self.is_open(block) else []

    def walk(self, block: Block | None = None, depth: int = 0) -> Iterator[tuple[Block, int]]:
        """The blocks in sight, with their depths."""
        block = block or self.root
        yield block, depth
        for part in self.inside(block):
            yield from self.walk(part, depth + 1)

    def find(self, key: str) -> Block | None:
        return next((block for block, _ in self.walk() if block.key == key), None)

    def share(self, block: Block) -> float:
        """Of the bytes or, where no values are stored, of the tensors."""
        return block.nbytes / self.root.nbytes if self.root.nbytes else len(block.rows) / max(1, len(self.root.rows))

    def lines(self) -> list[Line]:
        def line(block: Block, depth: int) -> Line:
            repeats, equal = (len(block.members), block.is_even) if block.members else (None, None)
            return Line(
                block.label, block.path, depth, repeats, equal, len(block.rows), block.nbytes, self.share(block)
            )

        return [line(block, depth) for block, depth in self.walk() if block.branch.size]

    def toggle(self, block: Block) -> None:
        """Open or close it. The root stays open."""
        if block.branch.children and block is not self.root:
            self._open ^= {block.key}
            self._make_room(block)

    def unfold(self, block: Block) -> None:
        """List a series' members, or fold them into one again. Any other block opens or closes."""
        if not block.merged_parts:
            self.toggle(block)
            return
        self._is_folded[block.key] = self.is_open(block) and not self.is_folded(block)
        self._open.add(block.key)
        self._make_room(block)

    def _parts(self, block: Block) -> list[Block]:
        return block.merged_parts if self.is_folded(block) else block.parts

    def _make_room(self, block: Block) -> None:
        if sum(1 for _ in self.walk()) > MOST_LINES:
            self._open = {key for key in self._open if f"{block.key}/".startswith(f"{key}/")}

    def _interest(self, block: Block) -> float:
        """Its share of the model. Optimizer state, the bulk of a training checkpoint, counts only if it is alone."""
        total = self._model_total
        return float(self._model_bytes[block.rows].sum() / total) if total else self.share(block)

    def _open_largest(self) -> None:
        """Open the heaviest blocks that there is room for, down to layers. Most of the file is worth scrolling for."""
        waiting: list[tuple[float, str, Block]] = []
        lines, block = 1, self.root
        while True:
            parts, share = self._parts(block), self._interest(block)
            is_needed = block is self.root or (lines < _FEW_LINES and share > _MAIN_SHARE)
            if is_needed or (lines + len(parts) <= FIRST_LINES and share >= _SMALL_SHARE and not _is_layer(block)):
                self._open.add(block.key)
                lines += len(parts)
                for part in parts:
                    # One member open among its like would look special.
                    is_one_of_many = block.members and not self.is_folded(block) and not part.members
                    if part.branch.children and not (is_one_of_many and self._interest(part) <= _MAIN_SHARE):
                        heappush(waiting, (-self._interest(part), part.key, part))
            if not waiting:
                return
            block = heappop(waiting)[-1]


def _is_layer(block: Block) -> bool:
    return all(child.kind == "tensor" for child in block.branch.children)
