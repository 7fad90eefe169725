"""Lays out model.py."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

WIDTH = 120

_IMPORTS = {"torch": "import torch", "nn": "from torch import nn", "F": "from torch.nn import functional as F"}
_HEADER = '''"""Translated by ckpt_inspector. The weights are in model.safetensors:

    model = Model()
    model.load_state_dict(safetensors.torch.load_file("model.safetensors"))
    model.eval()
"""'''


def printed(
    helpers: Mapping[str, str], members: Sequence[str], arguments: Sequence[str], about: Sequence[str], body: ast.Module
) -> str:
    """`about` are the lines of the docstring of `forward`."""
    text = re.sub(r"'([^'\"\n]*)'", r'"\1"', ast.unparse(body))
    forward = re.sub(r"^return \((.*)\)\Z", _bare_return, text, flags=re.MULTILINE).splitlines()
    lines = ["class Model(nn.Module):"]
    if members:
        lines += ["    def __init__(self):", *_indented(["super().__init__()", *members]), ""]
    lines += _wrapped(f"    def forward({', '.join(['self', *arguments])}):")
    docstring = [f'"""{about[0]}', "", *about[1:], '"""'] if about[1:] else [f'"""{about[0]}"""']
    lines += [f"        {line}".rstrip() for line in docstring]
    parts = ["\n".join([*lines, *_indented(forward)])]
    for name, source in reversed(list(helpers.items())):  # one may call those before it
        if re.search(rf"\b{name}\b", "\n".join(parts)):
            parts.insert(0, source)
    code = "\n\n\n".join(parts)
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    imports = ["import math\n"] * ("math" in used) + [line for name, line in _IMPORTS.items() if name in used]
    return "\n".join([_HEADER, "", *imports, "", "", code, ""])


def _bare_return(found: re.Match[str]) -> str:
    is_tuple = isinstance(ast.parse(found[0][7:], mode="eval").body, ast.Tuple)
    return f"return {found[1]}" if is_tuple and len(found[0]) <= WIDTH - 8 else found[0]


def _indented(lines: Sequence[str]) -> Iterator[str]:
    return (part for line in lines for part in _wrapped(f"        {line}"))


def _wrapped(line: str) -> list[str]:
    """A long line is broken inside its widest pair of brackets."""
    if len(line) <= WIDTH:
        return [line]
    depth, cuts, widest = 0, list[int](), list[int]()
    for position, character in enumerate(line):
        if character in "([":
            depth += 1
            cuts = [position] if depth == 1 else cuts
        elif character in ")]":
            depth -= 1
            if depth == 0 and (not widest or position - cuts[0] > widest[-1] - widest[0]):
                widest = [*cuts, position]
        elif character == "," and depth == 1:
            cuts.append(position)
    if not widest or widest[-1] - widest[0] < 2:
        return [line]
    indent = " " * (len(line) - len(line.lstrip()))
    inside = [f"{indent}    {line[widest[0] + 1 : widest[-1]]}"]
    if len(inside[0]) > WIDTH and len(widest) > 2:
        items = (line[start + 1 : end].strip() for start, end in pairwise(widest))
        inside = [f"{indent}    {item}," for item in items if item]
    return [line[: widest[0] + 1], *(part for each in inside for part in _wrapped(each)), indent + line[widest[-1] :]]
