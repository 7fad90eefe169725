"""What the checks cover of PEFT's loading."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Target
from ..contents import FolderContents
from ..libraries import PEFT
from .adapter import adapters_in


def _gaps(contents: FolderContents, target: Target) -> Iterator[str]:
    for adapter in adapters_in(contents):
        if not adapter.is_lora:
            yield (
                f"{adapter.name} is of the type {adapter.method}, and only LoRA is compared with its config and its "
                "base. It was checked only for empty tensors and wrong prefixes."
            )


COVERAGE = Coverage(
    PEFT,
    "`PeftModel.from_pretrained` takes every tensor of a LoRA: their names, ranks and shapes agree with the config, "
    "and with the base model, which must be given as `like=`.",
    gaps=_gaps,
)
