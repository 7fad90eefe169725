"""What an export of a model's folder has to mind in a destination that already holds files."""

from collections.abc import Collection

from ..core.errors import ExportError
from ..core.folder import Folder, is_clutter
from ..core.text import listed
from ..models.contents import FolderContents
from ..models.layout import ADAPTER_CONFIG, PIPELINE_INDEX


def refuse_another_model(contents: FolderContents, old: Folder, names: Collection[str]) -> None:
    """These two files decide what a loader takes the whole folder for."""
    for name in (ADAPTER_CONFIG, PIPELINE_INDEX):
        if name not in names and contents.library != "peft" and old.has(name):
            raise ExportError(
                f"{old.path(name)}: it belongs to another model, which would be loaded with the export or in its "
                "place. Export to another folder, or move this file away."
            )


def kept_files(contents: FolderContents, old: Folder, gone: Collection[str]) -> list[str]:
    """A sentence on the old files that stay among the new ones, since a loader reads whatever it finds there."""
    homes = sorted({"", *(name.rpartition("/")[0] for name in (*gone, *contents.stale))})
    names = (f"{home}/{name}" if home else name for home in homes for name in old.names(home) if not is_clutter(name))
    kept = [name for name in names if name not in gone]
    return [f"Kept the existing {listed(kept, 12)}, which a loader may read with the export."] if kept else []
