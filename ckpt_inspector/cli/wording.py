"""Messages are written for Python. On the command line they name its options instead."""

import re

_OPTIONS = {
    r"diagnose\(target='([\w.+-]+)'\)": r"'check --target \1'",
    r"diagnose\(values=True\)": "'check --values'",
    r"diagnose\(\)": "'check'",
    r"table\(\)": "'show'",
    r"repair\(\)": "'fix --target'",
    r"export\('([\w.]+)'\)": r"'convert PATH \1'",
    r"ckpt\.recipe\.save\(path\)": "'fix --save-recipe FILE'",
    r"ci\.set_limits\(\w+=N\), or (\w+=N)": r"\1",
    r"workers=0 \(--workers 0\)": "--workers 0",
    r"anon=True": "--storage-option anon=true",
    r"(overwrite|values|repair)=True": r"--\1",
    r"verify_with=?": "--verify-with",
    r"storage_options=?": "--storage-option",
    r"inputs=": "--input",
    r"(like|target|error|format|recipe|workers|scheduler|variant)=": r"--\1",
}
# Only as words of a sentence: a path such as runs/target=a/ stays as it is.
_PATTERNS = {re.compile(rf"(?<![^\s(]){name}(?=[.,;:)]*(?:\s|$))"): option for name, option in _OPTIONS.items()}


def for_the_shell(message: str) -> str:
    for pattern, option in _PATTERNS.items():
        message = pattern.sub(option, message)
    return message
