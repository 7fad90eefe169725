"""The list of fixes: those that are proposed for this file, and then the rest by topic."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, get_args

from ...core.findings import Fix
from ...core.rules import Remedy, RemedyTopic

PROPOSED = "For this file"


class Entry(NamedTuple):
    label: str
    remedy: str
    proposed: Fix | None = None


def menu(remedies: Mapping[str, Remedy], proposals: Iterable[Fix]) -> dict[str, list[Entry]]:
    """The groups that are not empty, by their headings. No label comes twice."""
    entries: dict[str, Entry] = {}
    for fix in proposals:
        label = fix.label or remedies[fix.id].title
        entries.setdefault(label, Entry(label, fix.id, fix))
    groups = {PROPOSED: list(entries.values())}
    for topic in get_args(RemedyTopic):
        own = (each for each in remedies.values() if each.topic == topic and each.title not in entries)
        groups[topic] = [Entry(each.title, each.id) for each in own]
    return {heading: group for heading, group in groups.items() if group}
