"""What the checks cover of torch.distributed.checkpoint.load."""

from collections.abc import Iterator

from ....core.coverage import Coverage
from ....core.target import Target, format_version
from ....core.text import listed
from .. import coverage as of_torch_load
from ..globals import is_always_there
from .contents import DcpContents
from .index import METADATA

_COMPARED_WITH = (2, 13)


def _gaps(contents: DcpContents, target: Target) -> Iterator[str]:
    if target.flags:
        yield "That loader takes one file, and was not checked against this folder. Convert it first."
    if target.version < _COMPARED_WITH:
        since = format_version(_COMPARED_WITH)
        yield f"Whether {target} has all that the metadata uses was not checked: only {since} is modelled."
    if not contents.are_chunks_checked:
        yield "Of each rank's file, only the size and the start of the last chunk were checked. An export reads all."
    names = (*contents.index.asked_for, *(name for item in contents.items.values() for name in item.asked_for))
    foreign = {str(n): None for n in names if not (is_always_there(n) or n.module.startswith(("torch.", "pathlib")))}
    if foreign:
        yield f"Loading imports {listed(foreign, 6)}. Whether that works where it is loaded was not checked."
    if contents.name != METADATA and not contents.is_edited:
        yield "Each rank reads only its own metadata, so it needs the ranks and sharding that it was saved with."


COVERAGE = (
    Coverage(
        of_torch_load.COVERAGE[0].framework,
        "`torch.distributed.checkpoint.load` of 2.13, into a state dict with the same keys and shapes: the metadata, "
        "that the chunks cover each tensor, the size of each rank's file, the items that are no tensors and, on a "
        "disk, the headers of up to 1,000 chunks.",
        lambda contents: [f"torch-{format_version(_COMPARED_WITH)}"],
        _gaps,
    ),
)
