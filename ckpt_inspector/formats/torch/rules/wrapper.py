"""What a wrapper's prefix calls for in a pickle, where it may be a pickled class or the key of a dictionary."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Question, check
from ....rules import strip_wrapper
from ..contents import TorchContents
from .objects import drop_objects_fix


@check(strip_wrapper.wrapper_prefix.code, strip_wrapper.wrapper_prefix.explanation, replaces_general=True)
def _detect(contents: TorchContents, question: Question) -> Iterator[Finding]:
    for finding in strip_wrapper.wrapper_prefix.detect(contents, question):
        trees, names = [file.tree for file in contents.files], set(finding.subjects)
        objects = (node for tree in trees for node in tree.walk() if node.kind in ("module", "object"))
        is_program = any(file.packing == "export" for file in contents.files)
        if is_program or any(leaf.name in names for node in objects for leaf in node.leaves()):
            note = "The pickled classes need these names. Their state dict can then have the prefix stripped."
            yield replace(finding, fixes=(drop_objects_fix.propose("", note),))
        elif any(len(tree.children) > 1 and any(c.label == "module" for c in tree.children) for tree in trees):
            note = "Here `module` is the key of the state dict, so the training state beside it is left out."
            yield replace(finding, fixes=(strip_wrapper.strip_wrapper_fix.propose("", note, "lossy"),))
        else:
            yield finding
