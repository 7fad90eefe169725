"""The outline as nested blocks of HTML, which the widget and the report share. picture.css lays them out."""

from ...core.text import counted
from ..markup import breakable, text
from . import wording
from .blocks import Block
from .marks import Marks
from .outline import Outline

_MOST_SEGMENTS = 64
_LONGEST_PATH = 400


def picture_html(outline: Outline, marks: Marks, is_live: bool = False) -> str:
    """A live picture is a tree for the keyboard and the pointer, as `ui/lines.js` reads it. Any other is a list."""
    body = _Painter(outline, marks, is_live).block(outline.root, depth=0, place=(1, 1), weight=1)
    lines = sum(1 for _ in outline.walk())
    role = "tree" if is_live else "list"
    return (
        f'<div class="ckpt-blocks tex2jax_ignore mathjax_ignore" role="{role}" style="--lines:{lines}" '
        f'aria-label="Structure, from the names of the tensors"{"" if is_live else " tabindex=0"}>{body}</div>'
    )


class _Painter:
    def __init__(self, outline: Outline, marks: Marks, is_live: bool) -> None:
        self._outline, self._marks, self._is_live = outline, marks, is_live

    def block(self, block: Block, depth: int, place: tuple[int, int], weight: float) -> str:
        """`place` is its number among so many siblings, and `weight` its part of their height."""
        outline, parts = self._outline, self._outline.inside(block)
        share = outline.share(block) or 1
        inner = "".join(
            self.block(part, depth + 1, (number, len(parts)), outline.share(part) / share)
            for number, part in enumerate(parts, 1)
        )
        classes = {
            "open": parts,
            "series": block.members,
            "optimizer": outline.structure.is_optimizer[block.rows].all(),
            "absent": not outline.structure.is_stored[block.rows].any(),
            "chosen": block.key == self._marks.chosen,
        }
        names = "".join(f" ckpt-is-{name}" for name, is_on in classes.items() if is_on)
        style = f"flex-grow:{1 + 10_000 * weight:.0f}"
        line = self._line(block, depth, place, is_open=bool(parts))
        return f'<div class="ckpt-block{names}" role="none" style="{style}">{line}{inner}</div>'

    def _line(self, block: Block, depth: int, place: tuple[int, int], is_open: bool) -> str:
        """Marks go on the innermost block in sight, so that they say where."""
        marks, can_toggle = self._marks, bool(block.branch.children and block.key)
        badges = [] if is_open else marks.badges(block)
        is_lit = not is_open and marks.is_selected(block)
        note, size, share = wording.note(block), wording.size(block), wording.share(self._outline, block)
        facts = list(filter(None, [note, size, share, *(meaning for *_, meaning in badges)]))
        tensors = counted(len(block.rows), "tensor")
        attributes: dict[str, object] = {
            "role": "listitem",
            "aria-level": depth + 1,
            "aria-posinset": place[0],
            "aria-setsize": place[1],
            "aria-label": ", ".join([wording.title(block), *facts]),
            "title": f"{block.path[:_LONGEST_PATH] or 'All'}: {', '.join(dict.fromkeys([tensors, *facts]))}",
        }
        if self._is_live:
            is_selected = is_lit or block.key == marks.chosen
            attributes |= {"role": "treeitem", "data-line": block.key, "aria-selected": str(is_selected).lower()}
            attributes |= {"aria-expanded": str(is_open).lower()} if can_toggle else {}
        cells = [
            '<span class="ckpt-twisty" data-action="toggle"></span>' if can_toggle else "",
            f'<span class="ckpt-name">{breakable(wording.label(block))}</span>',
            self._repeats(block, is_open),
            *(f'<b class="ckpt-sign ckpt-{tone}">{sign}</b>' for sign, tone, _ in badges),
            f'<span class="ckpt-note"><span>{text(note)}</span></span>',
            '<span class="ckpt-back">Show all</span>' if self._is_live and marks.chosen and not block.key else "",
            f'<span class="ckpt-size">{size}</span><span class="ckpt-part">{text(share)}</span>',
            self._bar(block) if block.key else "",
        ]
        spelt = "".join(f' {key}="{text(value)}"' for key, value in attributes.items())
        return f'<div class="ckpt-line{" ckpt-lit" if is_lit else ""}"{spelt}>{"".join(cells)}</div>'

    def _repeats(self, block: Block, is_open: bool) -> str:
        if not block.members:
            return ""
        action = ""
        if self._is_live and (block.key or block.merged_parts):
            is_listed = is_open and not self._outline.is_folded(block)
            action = f' data-action="enter" title="{"Fold" if is_listed else "Unfold"} the series (Enter)"'
        uneven = f" <i>{word}</i>" if (word := wording.unevenness(block)) else ""
        return f'<span class="ckpt-times"{action}>{wording.repeats(block)}{uneven}</span>'

    def _bar(self, block: Block) -> str:
        """As long as its share of the file. That of a series has a segment for each member, if they can be seen."""
        share = self._outline.share(block)
        sizes = block.member_bytes if block.nbytes and 0 < len(block.members) <= _MOST_SEGMENTS * share else [1]
        segments = "".join(f'<i style="flex-grow:{size:.0f}"></i>' for size in sizes)
        return f'<span class="ckpt-bar" style="--share:{share:.4f}">{segments}</span>'
