"""`merge-adapter`, for a model's folder and for its weights alone."""

from typing import Annotated

from ...core.contents import Contents
from ...core.options import Help
from ...core.rules import Edit, remedy
from ..adapters.merging import merged


@remedy(
    "merge-adapter",
    "Merge an adapter",
    "Folds a PEFT LoRA, rsLoRA or DoRA into this model, with the modules that it saved whole, so that the model alone "
    "gives the adapter's results. What cannot be merged rightly is refused by name.",
    "review",
    topic="Tensors",
)
def merge_adapter_fix(
    contents: Contents, *, source: Annotated[Contents, Help("The adapter's folder.", label="Adapter")]
) -> Edit:
    return merged(contents, source)
