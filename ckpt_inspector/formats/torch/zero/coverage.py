"""What a verdict on a DeepSpeed checkpoint rests on."""

from collections.abc import Iterator

from ....core.coverage import Coverage
from ....core.target import Framework, Target
from ....core.text import counted
from .contents import ZeroContents


def _gaps(contents: ZeroContents, target: Target) -> Iterator[str]:
    ranks = f" It resumes only on {counted(contents.world_size, 'rank')}." if contents.world_size else ""
    yield f"Whether the engine has the same model, optimizer, groups and ZeRO stage was not checked.{ranks}"


COVERAGE = (
    Coverage(
        Framework("deepspeed", "DeepSpeed"),
        "`engine.load_checkpoint`. It is checked that every rank's files are there, whole and of one step, and that "
        "the partitions add up to the parameters. The engine's own settings are not in the files.",
        gaps=_gaps,
    ),
)
