"""Where a library would load something other than what was opened, or nothing at all."""

from collections.abc import Iterator

from ...core.findings import Finding, not_checked
from ...core.rules import Question, check
from .. import layout
from ..contents import FolderContents
from ..layout import ADAPTER_CONFIG, PIPELINE_INDEX
from ..libraries import LIBRARIES


@check("other-library", "Each library loads only the folders that have its own config and weights.")
def _detect_library(contents: FolderContents, question: Question) -> Iterator[Finding]:
    asked = question.target.framework if question.target else contents.library
    if asked == contents.library or asked not in LIBRARIES:
        return
    title, own = LIBRARIES[asked].title, LIBRARIES[contents.library].title
    if contents.library == "peft":
        yield not_checked(
            f"{contents.name} is a PEFT adapter. What {title} makes of it was not checked: ask for the target peft, "
            "with its base model as like=."
        )
    elif asked == "peft" and ADAPTER_CONFIG in contents.companions:
        yield not_checked(f"The adapter beside {contents.name} was not checked. Open {ADAPTER_CONFIG} for that.")
    else:
        wanted = {"peft": ADAPTER_CONFIG, "diffusers": PIPELINE_INDEX}.get(asked, "config.json of its own")
        inner = next((model.prefix for model in contents.models if model.library == asked and model.prefix), "")
        message = (
            f"{contents.name} belongs to a {own} folder, in which {title} finds no {wanted}. Load it with {own}"
            + (f", or open its component {inner}." if inner else ".")
        )
        yield Finding("other-library", "error", message, (contents.name,))


@check(
    "adapter-beside-model",
    "Where PEFT is installed, Transformers loads an adapter that lies in a model's folder. Transformers 4 then takes "
    "the base model that the adapter names, and not the weights beside it.",
)
def _detect_adapter(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if contents.library != "transformers" or ADAPTER_CONFIG not in contents.companions:
        return
    config = contents.document(ADAPTER_CONFIG)
    base = config.get("base_model_name_or_path") if isinstance(config, dict) else None
    message = (
        f"{ADAPTER_CONFIG} lies beside {contents.name}. Where PEFT is installed, Transformers 5 puts that adapter on "
        f"these weights, and Transformers 4 puts it on {base or 'the base that it names'} and ignores them. If it is "
        f"merged already, move the adapter's files away. To check the adapter, open {ADAPTER_CONFIG}."
    )
    yield Finding("adapter-beside-model", "warning", message, (ADAPTER_CONFIG,))
    if question.target and question.target.framework == "transformers":
        yield not_checked(f"The adapter that Transformers loads with {contents.name} was not checked.")


@check("passed-over", "Of several files of weights in a folder, a library loads the first that it looks for.")
def _detect_passed_over(contents: FolderContents, question: Question) -> Iterator[Finding]:
    model = contents.models[0]
    if contents.index_name or (question.target and question.target.framework != model.library):
        return
    names = [*model.weights.members, *(name for name in contents.companions if name not in contents.stale)]
    choice = layout.choices_among(names, model.library, model.config).get(model.variant)
    if choice and choice.entry not in model.weights.members:
        message = (
            f"{LIBRARIES[model.library].title} loads {choice.entry}, and not {contents.name}, which was opened. "
            "Open the folder to check what it loads."
        )
        yield Finding("passed-over", "info", message, (choice.entry,), unchecked=question.target is not None)
