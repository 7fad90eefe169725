"""A checkpoint's summary as one line that unfolds."""

from collections.abc import Mapping

from . import markup


def headline(summary: Mapping[str, str]) -> str:
    """The few facts that tell one checkpoint from another, such as "MXNet 1.4.1 · 2 tensors · 808 parameters"."""
    format, writer = summary.get("Format", ""), summary.get("Written by", "")
    facts = [summary.get("Architecture", ""), writer if writer.startswith(format) else format]
    for label, noun in (("Tensors", "tensor"), ("Parameters", "parameter")):
        count, comma, remark = summary.get(label, "").partition(", ")
        if count[:1].isdigit():
            facts.append(f"{count} {noun}{'' if count == '1' else 's'}{comma}{remark}")
    standing = next((f"{label.lower()} {summary[label]}" for label in ("Step", "Epoch") if label in summary), "")
    return " · ".join(filter(None, [*facts, summary.get("Size"), standing]))


def headline_html(name: str, summary: Mapping[str, str]) -> str:
    line = f"<b>{markup.text(name)}</b> {markup.muted(headline(summary))}"
    facts = markup.labelled({label: [value] for label, value in summary.items()})
    return f'<details><summary title="Show or hide the whole summary">{line}</summary>{facts}</details>'
