"""The tokenizers of a folder, and the model that each one feeds."""

import re

from ..contents import FolderContents
from ..layout import PIPELINE_INDEX, components
from ..model import Model
from .tokenizer import Tokenizer, tokenizer_in


def tokenizers_in(contents: FolderContents) -> list[Tokenizer]:
    if contents.index_name == PIPELINE_INDEX:
        homes = [f"{name}/" for name in components(PIPELINE_INDEX, contents.document(PIPELINE_INDEX))]
    else:
        homes = [model.prefix for model in contents.models]
    return [tokenizer for home in homes if (tokenizer := tokenizer_in(contents.companions, home))]


def model_fed_by(contents: FolderContents, tokenizer: Tokenizer) -> Model | None:
    """The one beside it or, in a pipeline, the text encoder that is named like it: tokenizer_2 feeds text_encoder_2."""
    by_prefix = {model.prefix: model for model in contents.models}
    encoder = re.sub("(text_)?tokenizer", "text_encoder", tokenizer.home)
    return by_prefix.get(tokenizer.home) or by_prefix.get(encoder)
