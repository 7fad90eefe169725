"""Configs that name code of their own. What that code does with the weights is unknown, since it is never run."""

from collections.abc import Iterator

from ...core.findings import Finding
from ...core.rules import Question, Symptom, check
from ...core.text import listed
from ..contents import FolderContents
from ..remote_code import references


@check(
    "remote-code",
    "A config names Python code that is not the library's. The loader runs it only with trust_remote_code=True, and "
    "it can then do all that you can. Read it first, and pin its revision.",
    Symptom(
        r"(contains|references) custom code|Pass `trust_remote_code=True`|requires you to execute (the|custom)",
        "ValueError: The repository out contains custom code which must be executed to correctly load the model.",
    ),
    Symptom(
        r"is not one of the libraries Diffusers can load components from",
        "ValueError: my.unet is not one of the libraries Diffusers can load components from",
    ),
    Symptom(
        r"does not appear to have a file named \S{1,200}\.py\b",
        "OSError: out does not appear to have a file named modeling_acme.py.",
    ),
)
def _detect(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if not (found := references(contents)):
        return
    configs, files = dict.fromkeys(each.config for each in found), dict.fromkeys(each.file for each in found)
    here = [file for file in files if file in contents.companions]
    absent = [file for file in files if file and file not in contents.companions]
    sentences = [
        f"Code from outside the library is named in {listed(configs)}: {listed(dict.fromkeys(r.name for r in found))}.",
        "It was not run or read, so what it makes of the weights is not checked.",
        f"Read {listed(here)} before you pass trust_remote_code=True, which runs that code." if here else "",
        "Code that lies elsewhere can change, so read it there before you trust it." if "" in files else "",
        f"The folder lacks {listed(absent)}: unless the library has such a class itself, copy that here."
        * bool(absent),
    ]
    yield Finding("remote-code", "warning", " ".join(filter(None, sentences)), (*configs, *here), unchecked=True)
