"""A wrapper's prefix in a folder, where the loader leaves every such weight random, and `strip-wrapper`."""

from collections.abc import Iterator, Mapping

from ...core.findings import Finding, Safety, not_checked
from ...core.rules import Edit, Question, Symptom, check
from ...core.text import counted, listed
from ...rules import strip_wrapper as general
from ...rules.rename import require_distinct
from ..adapters.adapter import adapters_in
from ..contents import FolderContents
from ..libraries import LIBRARIES
from ..model import Model
from ..wrappers import adapter_tensors, bare_names, is_wrapped

_WRAPPER = r"\b(?:_orig_mod|module|_fsdp_wrapped_module|_checkpoint_wrapped_module|base_model\.model|base_layer)\."


def _doubt(model: Model) -> str:
    """Why the bare names may not give the model that was saved."""
    if held := adapter_tensors(model):
        return (
            f"The weights also hold an adapter's tensors ({listed(held, 2)}), which the bare model ignores. Unless "
            "they were merged before saving, the result is the model from before the fine-tune."
        )
    doubtful = bare_names(model).doubtful
    return f"The prefix may be the name of a real layer in {listed(doubtful, 3)}." if doubtful else ""


def _safety(contents: FolderContents) -> Safety:
    doubts = (_doubt(model) for model in contents.models if bare_names(model).names)
    return "review" if any(doubts) else "safe"


@general.strip_wrapper_fix.with_edit()
def strip_wrapper_fix(contents: FolderContents) -> Edit[FolderContents]:
    bare, changes = _renamed(contents, {model: bare_names(model).names for model in contents.models})
    result, more = _renamed(bare, {adapter.model: adapter.misnamed for adapter in adapters_in(bare)})
    return Edit(result, changes + more, safety=_safety(contents))


def _renamed(contents: FolderContents, by_model: Mapping[Model, Mapping[str, str]]) -> tuple[FolderContents, list[str]]:
    changes = []
    for model, names in by_model.items():
        if names:
            require_distinct((tensor.name for tensor in model.weights.tensors), names)
            contents = contents.with_weights(model, model.weights.renamed(names))
            old, new = (model.row_prefix + name for name in next(iter(names.items())))
            changes.append(f"Undid a wrapper's change to {counted(len(names), 'name')}: {old} is now {new}.")
    return contents, changes


@check(
    general.wrapper_prefix.code,
    "A model that is saved inside a wrapper, such as torch.compile, DataParallel, FSDP or a PeftModel, has the "
    "wrapper's attribute in its names. Transformers and Diffusers then only warn, and leave those weights unloaded.",
    Symptom(
        rf"{_WRAPPER}[^|]{{0,300}}\| UNEXPECTED",
        "_orig_mod.lm_head.weight | UNEXPECTED |",
        ("transformers-5",),
    ),
    Symptom(
        rf"were not used when initializing \w+: \[['\"][^'\"]{{0,300}}{_WRAPPER}",
        "Some weights of the model checkpoint at out were not used when initializing LlamaForCausalLM: "
        "['_orig_mod.lm_head.weight']",
    ),
    Symptom(
        r"were not initialized from the model checkpoint at .{0,500}? and are newly initialized:",
        "Some weights of LlamaForCausalLM were not initialized from the model checkpoint at out and are newly "
        "initialized: ['lm_head.weight']",
    ),
    Symptom(r"\| MISSING\b", "lm_head.weight | MISSING |"),
    Symptom(r"Cannot copy out of meta tensor; no data", "Cannot copy out of meta tensor; no data!"),
    replaces_general=True,
)
def _detect(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        file, names = model.prefix + model.weights.name, bare_names(model).names
        if names:
            fix = strip_wrapper_fix.propose("", _doubt(model), _safety(contents))
            subjects = tuple(model.row_prefix + name for name in names)
            is_sure = is_wrapped(model)
            message = _message(model, file, is_sure)
            yield Finding(
                _detect.code, "error" if is_sure else "warning", message, subjects, (fix,), unchecked=not is_sure
            )
        elif held := adapter_tensors(model):
            yield not_checked(
                f"{file} holds an adapter's tensors among the model's own: {listed(held, 3)}. The loader ignores them, "
                "and whether they were merged into the other weights does not show.",
                (model.row_prefix + name for name in held),
            )


def _message(model: Model, file: str, is_sure: bool) -> str:
    found, library = bare_names(model), LIBRARIES[model.library].title
    doubtful = set(found.doubtful) if is_sure else set()
    old, new = next(pair for pair in found.names.items() if pair[0] not in doubtful)
    share = f"{len(found.names):,} of the {counted(len(model.weights.tensors), 'name')} in {file}"
    if not is_sure:
        return (
            f"{share} may carry a wrapper's prefix, as in {old}. If that is no real layer, {library} looks for {new}, "
            "and these weights are not loaded."
        )
    return (
        f"{share} carry a wrapper's prefix: {library} looks for {new}, and finds {old}. It only warns, and these "
        f"weights are left {'without values' if model.library == 'diffusers' else 'random'}. Apply strip-wrapper."
    )
