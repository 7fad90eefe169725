"""The libraries that load a model's folder."""

from collections.abc import Mapping
from typing import Literal

from ..core.target import Framework

Library = Literal["transformers", "peft", "diffusers"]

TRANSFORMERS = Framework("transformers", "Transformers", ("4", "5"))
PEFT = Framework("peft", "PEFT")
DIFFUSERS = Framework("diffusers", "Diffusers")

LIBRARIES: Mapping[str, Framework] = {each.name: each for each in (TRANSFORMERS, PEFT, DIFFUSERS)}
