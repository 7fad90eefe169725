"""Packs an export into its archive again, without breaking the other checkpoints there."""

from collections.abc import Collection, Mapping

from ..core.contents import Output
from ..core.folder import Folder
from ..core.losses import Loss
from ..core.source import Source
from ..core.text import listed
from ..loading import file_names
from ..loading.origin import Origin
from ..wire.archive import Archive
from .planning import Plan
from .sharing import same_content, users_of


def repacked(archive: Archive, plan: Plan, members: Folder) -> tuple[Output, list[Loss]]:
    """The archive with the new `members` in place of those that were read, and what it no longer holds."""
    top = plan.origin.inner_prefix
    read = [top + name for name in plan.edited.members]
    written = {top + name: members.open(name) for name in plan.members}
    shared, broken = _broken(archive, plan.origin, read, written) if plan.has_fixes else ([], [])
    losses = [
        Loss("file", "The archive's members {}, which are no plain files.", archive.skipped),
        Loss(
            "file",
            f"The archive's members {{}}, whose checkpoints need {listed(shared)} as it was before the fixes. "
            "Fix each of them from the original archive.",
            broken,
        ),
    ]
    return archive.repacked(without=[*read, *broken], written=written), [loss for loss in losses if loss.names]


def _broken(
    archive: Archive, origin: Origin, read: Collection[str], written: Mapping[str, Source]
) -> tuple[list[str], list[str]]:
    """The rewritten members that other checkpoints share, and the members that only those checkpoints have."""
    top = origin.inner_prefix
    ours = {name.removeprefix(top) for name in (*read, *written)}
    users = users_of(origin.folder, but=ours, besides=ours)

    def is_rewritten(name: str) -> bool:
        return top + name not in written or not same_content(origin.folder.open(name), written[top + name])

    shared = [name for name in users if name in ours and name not in file_names.RUN_LISTS and is_rewritten(name)]
    broken = {user.entry for name in shared for user in users[name]}
    theirs = [name for name in users if name not in ours and all(user.entry in broken for user in users[name])]
    stored_as = {source.name: name for name, source in archive.members.items()}  # a member may have a wrapper
    return shared, sorted(stored_as.get(origin.folder.path(name), top + name) for name in theirs)
