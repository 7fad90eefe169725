"""A checkpoint as one HTML page that runs no script and loads nothing: summary, findings, picture and table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..analysis.stats import Stats, all_stats
from ..core.findings import SEVERITIES, Finding
from ..core.shapes import InputShapes
from ..core.tensor import Tensor
from ..core.text import counted, listed
from ..diagnosis.verdicts import verdict_lines
from ..editing.repairing import usual_verdicts
from ..editing.state import State
from ..models.contents import FolderContents
from . import markup, static_summary
from .companions import companion_html
from .dimensions import compact
from .graph.legend import legend_html
from .graph.level import Level
from .graph.shape_labels import label_shapes
from .graph.svg import MAX_CARDS, MAX_ROUTES, picture_html
from .markup import text
from .structure.marks import Marks
from .structure.outline import Outline
from .structure.picture import picture_html as structure_html
from .table.columns import STATISTICS, STORAGE
from .titles import title_of

MAX_ROWS = 20_000
MAX_FINDINGS = 1000

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_HERE = Path(__file__).parent
_STYLES = (
    _HERE / "graph" / "graph.css",
    _HERE / "graph" / "drawing.css",
    _HERE / "structure" / "picture.css",
    _HERE / "report.css",
)
_NOUNS = {"error": "error", "warning": "warning", "info": "note"}


@dataclass(frozen=True)
class Page:
    """`target`, `values` and `inputs` say how the findings were got. With `values`, the table has statistics."""

    state: State
    findings: Sequence[Finding]
    target: str | None = None
    values: bool = False
    inputs: InputShapes = field(default_factory=dict)

    def html(self) -> str:
        name = text(title_of(self.state))
        style = "".join(file.read_text(encoding="utf-8") for file in _STYLES)
        contents = self.state.contents
        picture = {"Structure": self._structure()} if contents.rows and not contents.graph else {"Graph": self._graph()}
        sections = {
            "Summary": self._summary(),
            "Findings": self._findings(),
            **picture,
            "Tensors": self._table(),
        }
        if isinstance(contents, FolderContents):
            sections["Config"] = _configs(contents)
        links = "".join(f'<a href="#{title.lower()}">{title}</a>' for title in sections)
        body = "\n".join(
            f'<section id="{title.lower()}"><h2>{title}</h2>\n{content}</section>'
            for title, content in sections.items()
        )
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{name}: checkpoint report</title>\n<style>{style}</style></head>\n"
            f"<body><header><h1>{name}</h1>{self._counts()}<nav>{links}</nav></header>\n"
            f"<main>{body}</main>\n<footer>Written by ckpt-inspector report.</footer></body></html>\n"
        )

    def _counts(self) -> str:
        severities = [finding.severity for finding in self.findings]
        return " ".join(
            f'<span class="count {severity}">{counted(severities.count(severity), _NOUNS[severity])}</span>'
            for severity in SEVERITIES
            if severity in severities
        )

    def _summary(self) -> str:
        facts = (self.state.summary() | verdict_lines(usual_verdicts(self.state, self.findings))).items()
        return f"<dl>{''.join(f'<dt>{text(label)}</dt><dd>{text(value)}</dd>' for label, value in facts)}</dl>"

    def _findings(self) -> str:
        shapes = listed((f"{name} = {compact(shape)}" for name, shape in self.inputs.items()), len(self.inputs))
        scope = [
            f"Checked for {self.target}." if self.target else "These findings hold for any target.",
            f"Input shapes: {shapes}." if shapes else "",
            "The values were read." if self.values else "The values were not read.",
        ]
        parts = [_note(" ".join(filter(None, scope))), *map(_finding, self.findings[:MAX_FINDINGS])]
        if not self.findings:
            parts.append("<p>Nothing was found wrong in what was checked.</p>")
        if len(self.findings) > MAX_FINDINGS:
            parts.append(_note(f"The first {MAX_FINDINGS:,} of {len(self.findings):,}. 'check' prints them all."))
        return "\n".join(parts)

    def _graph(self) -> str:
        graph = self.state.contents.graph
        if graph is None or not graph.nodes:
            return _note("This checkpoint has no graph.")
        level = Level(graph)
        level.lay_out(self.state.contents.by_name)
        level.set_findings(self.findings)
        scene, marks = level.scene, level.marks()
        assert scene is not None
        shape_labels = label_shapes(graph, scene.diagram, self.state.infer(self.inputs))
        boxes, arrows = len(scene.cards), len(scene.layout.routes)
        notes = [f"{counted(len(graph.nodes), 'node')} in {counted(boxes, 'box', 'boxes')}."]
        if any(card.unfolds for card in scene.cards):
            notes.append("A box marked + is a folded scope.")
        if any(node.plumbing for node in graph.nodes):
            notes.append("Nodes that only train, save or initialise the model are left out.")
        if boxes > MAX_CARDS or arrows > MAX_ROUTES:
            notes.append(f"At most {MAX_CARDS:,} boxes and {MAX_ROUTES:,} arrows are drawn.")
        # The frame opens scrolled to where the shapes first fail.
        picture = picture_html(scene, selected=sorted(shape_labels.failed)[:1], shape_labels=shape_labels, marks=marks)
        return f'{_note(" ".join(notes))}<div class="ckpt-graph">{picture}{legend_html(scene, marks)}</div>'

    def _structure(self) -> str:
        tensors = self.state.contents.rows
        outline = Outline(tensors)
        marks = Marks(outline.structure)
        marks.set_findings(self.findings)
        if self.values:
            marks.set_stats(all_stats(tensors, unreadable={}))
        remark = (
            "This checkpoint has no graph, so this is the structure that its names imply, sized by bytes. "
            "Inside a series, sizes are those of all its members together."
        )
        return _note(remark) + structure_html(outline, marks)

    def _table(self) -> str:
        tensors = self.state.contents.by_name
        if not tensors:
            return _note("This checkpoint has no tensors.")
        lines = static_summary.first_lines(list(tensors.values()), MAX_ROWS)
        # A tensor that cannot be read has a finding, and blank statistics.
        stats = all_stats((tensors[name] for name in lines), unreadable={}) if self.values else None
        head = "".join(f"<th>{column}</th>" for column in (*STORAGE, *(STATISTICS if self.values else ())))
        body = "\n".join(_row(tensors[name], cells, stats) for name, cells in lines.items())
        note = f"{counted(len(tensors), 'tensor')}."
        if len(lines) < len(tensors):
            note = f"The first {len(lines):,} of {len(tensors):,} tensors. 'show' prints them all."
        if self.values:
            note += " The columns min, max, mean and std are over the finite values."
        return (
            f'{_note(note)}<div class="rows" tabindex="0" role="region" aria-label="Tensors">'
            f"<table><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table></div>"
        )


def _configs(contents: FolderContents) -> str:
    names = (contents.index_name, *(model.config_name for model in contents.models))
    return "\n".join(
        f"<div>{companion_html(n, contents.companions[n])}</div>" for n in names if n in contents.companions
    )


def _finding(finding: Finding) -> str:
    fixes = "".join(
        f"<li>Fix <code>{text(fix.id)}</code> ({fix.safety}): {text(fix.label.rstrip('.'))}. {text(fix.note)}</li>"
        for fix in finding.fixes
    )
    snippet = markup.code(finding.snippet) if finding.snippet else ""
    heading = markup.finding(finding, with_code=True)
    return f'<article class="{finding.severity}">{heading}{fixes and f"<ul>{fixes}</ul>"}{snippet}</article>'


def _row(tensor: Tensor, cells: Sequence[str], stats: Mapping[str, Stats] | None) -> str:
    own = stats.get(tensor.name) if stats else None
    if stats is not None:
        cells = [*cells, *(_statistics(own) if own else [""] * len(STATISTICS))]
    style = ' class="not-finite"' if own and own.finite < own.count else "" if tensor.stored else ' class="absent"'
    return f"<tr{style}>{''.join(f'<td>{text(cell)}</td>' for cell in cells)}</tr>"


def _statistics(stats: Stats) -> list[str]:
    numbers = (getattr(stats, column) for column in STATISTICS)
    return [f"{number:,}" if isinstance(number, int) else f"{number:.4g}" for number in numbers]


def _note(remark: str) -> str:
    return f'<p class="remark">{text(remark)}</p>'
