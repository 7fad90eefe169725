"""A sound file, and code that expects it to be built another way. These speak only of a pasted error."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from ..advice import OTHER_GROUPS, USED_AS_MODEL
from ..contents import TorchContents
from ..objects import entries, key_text
from ..tensors import LIGHTNING_VERSION
from ..tree import Node

_USUAL_KEYS = (
    r"\w*state(?:_dict)?|model\w*|net(?:work)?|module|weights|params(?:_ema)?|ema|generator|optim\w*|\w*scheduler\w*"
    r"|epoch|(?:global_)?step|hyper_parameters|hparams|args|config"
)


def _keys(node: Node) -> list[str]:
    return [key_text(key) for key, _ in entries(node.value) or ()]


def _weights_of(contents: TorchContents) -> str:
    """The Python that takes the weights out of `stored`: down to the first part that holds only tensors."""
    training = {part for rows in contents.shards.values() for each in rows.optimizers for part in each.parts}
    node, code = contents.files[0].tree, "stored"
    while node.kind in ("dict", "sequence"):
        inner = [c for c in node.children if c.kind not in ("tensor", "other") and training.isdisjoint(c.children)]
        best = max(inner, key=lambda child: (len(child.leaves()), "ema" not in child.label), default=None)
        if best is None or len(best.leaves()) <= sum(child.kind == "tensor" for child in node.children):
            break
        node, code = best, f"{code}[{best.key if isinstance(best.key, int) else best.label!r}]"
    return f"{code}.state_dict()" if node.kind == "module" else code


def _right_call(contents: TorchContents) -> str:
    trust = ", weights_only=False" if contents.modules else ""
    warning = "  # runs the file's code: only if you trust it" if trust else ""
    return (
        f"stored = torch.load({contents.name!r}, map_location='cpu'{trust}){warning}\n"
        f"model.load_state_dict({_weights_of(contents)})\n"
    )


def _is_asked(contents: TorchContents, question: Question) -> bool:
    return question.reported and len(contents.files) == 1 and not contents.damage


@check(
    "other-structure",
    "torch.load returns what was saved: a state dict, a dictionary or list around one, or a whole module.",
    USED_AS_MODEL,
    Symptom(
        r"state_dict to be dict-like, got <class '(?!str'|pathlib)"
        r"|in load_state_dict .{0,300}?'(?!str')\w+' object has no attribute 'copy'",
        "TypeError: Expected state_dict to be dict-like, got <class 'Net'>.",
    ),
    Symptom(
        r"'(?P<subject>[A-Z]\w+)' object (?:is not subscriptable|has no attribute '(?:items|keys|copy)')",
        "TypeError: 'ResNet' object is not subscriptable",
    ),
    after=("stale-optimizer",),
)
def _detect_structure(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if not _is_asked(contents, question):
        return
    root = contents.files[0].tree
    wants_model = re.search(USED_AS_MODEL.pattern, question.error)
    if root.kind == "module" and not wants_model:
        fault = f"a whole module ({listed(contents.modules)}), which the code takes for a dictionary"
    elif root.kind == "sequence" and not wants_model:
        fault = "a list or tuple, which the code takes for a state dict"
    elif root.kind == "dict" and wants_model:
        fault = "a dictionary, which the code takes for a model. Build the model, and load the weights into it"
    else:
        return
    message = f"The fault lies in the call: {contents.name} holds {fault}."
    yield Finding("other-structure", "warning", message, (contents.name,), snippet=_right_call(contents))


@check(
    "absent-key",
    "The keys of a training checkpoint are its author's choice, and a bare state dict has none of them.",
    Symptom(rf"KeyError: '(?P<subject>{_USUAL_KEYS}|{LIGHTNING_VERSION})'", "KeyError: 'state_dict'"),
    Symptom(
        r"restore (?:optimizer|learning rate scheduler|training) state but checkpoint contains only the model",
        "KeyError: 'Trying to restore optimizer state but checkpoint contains only the model.'",
    ),
)
def _detect_key(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if not _is_asked(contents, question) or (root := contents.files[0].tree).kind != "dict":
        return
    keys = _keys(root)
    key = question.subject or ("lr_schedulers" if "learning rate scheduler" in question.error else "optimizer_states")
    if key not in keys:
        message = f"The code asks for the key {key}, and {contents.name} has {listed(keys, 8) or 'none'}."
        if key == LIGHTNING_VERSION:
            message += " It is no checkpoint of Lightning's, so load_from_checkpoint cannot take it."
        elif not question.subject and LIGHTNING_VERSION in keys:
            message += (
                " It was saved with save_weights_only=True, so Trainer.fit(ckpt_path=...) cannot resume from it. "
                "Train on from load_from_checkpoint, with no ckpt_path."
            )
        message += " Its weights can be loaded as they are."
        yield Finding("absent-key", "warning", message, (key,), snippet=_right_call(contents))


@check(
    "other-optimizer",
    "An optimizer takes only its own kind's state, with as many groups, and as many parameters in each.",
    OTHER_GROUPS,
    Symptom(
        r"KeyError: '(?:param_groups|momentum|betas|exp_avg|exp_avg_sq|dampening|nesterov|square_avg)'",
        "KeyError: 'param_groups'",
    ),
)
def _detect_optimizer(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if not _is_asked(contents, question):
        return
    held = [
        f"{each.parts[0].name.rpartition('.')[0] or 'the top'}: {counted(len(each.groups), 'group')} of "
        f"{listed((str(len(keys)) for keys in each.keys), 8)} parameters, with the settings "
        f"{listed((key for group in each.groups[:1] for key in group if key != 'params'), 6)}"
        for rows in contents.shards.values()
        for each in rows.optimizers
    ]
    if held:
        message = (
            f"The optimizer was built another way than the one saved in {contents.name}, or given another part of "
            f"it. The saved state is at {'; at '.join(held)}. Build the same kind over the same parameters, frozen "
            "ones included or left out as they were then, or load only the weights and start a new optimizer."
        )
        yield Finding("other-optimizer", "warning", message, (contents.name,), snippet=_right_call(contents))
