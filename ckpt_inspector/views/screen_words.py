"""Messages are written for Python. On the screen they name the widget's controls instead."""

import re

from ..registry import ALL_FORMATS, remedies_of

_CONTROLS = {
    r"(?:`?like=`?|--like)": "“Model to load into” under Findings",
    r"pass overwrite=True": "tick Overwrite",
    r"verify_with= has one do so": "name a Python under Verify with to have one do so",
    r"verify_with=?": "Verify with",
    r"in (?:'inputs'|inputs=)": "under Input shape",
    r"a dict of arrays by input name, or a file": "a file",
    r"those as 'data'": "those under Inputs",
    r"in 'outputs'": "under Outputs",
    r"None is a dynamic size": "? is a size that is left open",
    r"diagnose\(target='onnx'\)": "With ONNX as the target, Findings",
    r"diagnose\(\)": "Findings",
    r"table\(\)": "The table",
    r"repair\(\)": "Repair",
    r"as by export\('[\w.]+'\)": "with another Format under Export",
    r"ckpt\.recipe\.save\(path\)": "Save recipe under History",
}
# Only as words of a sentence: a path such as runs/verify_with/ stays as it is.
_PATTERNS = {re.compile(rf"(?<![^\s(]){words}(?=[.,;:)]*(?:\s|$))"): control for words, control in _CONTROLS.items()}
_FIX = re.compile(r"(?<=fix )'([a-z-]+)'")


def for_the_screen(message: str) -> str:
    for pattern, control in _PATTERNS.items():
        message = pattern.sub(control, message)
    return _FIX.sub(lambda found: _fix_title(found[1]) or found[0], message)


def _fix_title(id: str) -> str | None:
    return next((f"“{fixes[id].title}”" for fixes in map(remedies_of, ALL_FORMATS) if id in fixes), None)
