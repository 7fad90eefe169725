"""The source as it grows: placeholders for its variables, its members and its helper functions."""

import re
from textwrap import dedent
from typing import NamedTuple

from .members import Members

DEVICE, BATCH = "_v0", "_v1"


class Variable(NamedTuple):
    hint: str  # what it is named after, if it needs a name of its own
    is_tensor: bool = True


class Program:
    def __init__(self, has_opened_batch: bool, traced_batch: int | None = None) -> None:
        self.has_opened_batch = has_opened_batch  # even where the graph gives it a size
        self.traced_batch = traced_batch
        self.has_replaced_batch = False
        self.first_input = ""  # whose first size is the batch
        self.members = Members()
        self.variables = {DEVICE: Variable("device", is_tensor=False), BATCH: Variable("batch", is_tensor=False)}
        self.helpers: dict[str, str] = {}

    def variable(self, hint: str, is_tensor: bool = True) -> str:
        code = f"_v{len(self.variables)}"
        self.variables[code] = Variable(hint, is_tensor)
        return code

    def helper(self, source: str) -> str:
        source = dedent(source).strip()
        name = re.findall(r"^(?:def|class) (\w+)", source, re.MULTILINE)[0]
        if self.helpers.setdefault(name, source) != source:
            raise ValueError(f"two helpers are named {name}")
        return str(name)
