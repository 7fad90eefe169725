"""The libraries that load a model's folder."""

from typing import Literal

from ..core.target import Framework

Library = Literal["transformers", "peft", "diffusers"]

TRANSFORMERS = Framework("transformers", "Transformers", ("4", "5"))
PEFT = Framework("peft", "PEFT")
DIFFUSERS = Framework("diffusers", "Diffusers")
