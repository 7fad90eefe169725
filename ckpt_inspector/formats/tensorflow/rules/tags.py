"""A SavedModel without the tags that its loader asks for, and `set-tags`."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import listed
from ..contents import TFContents
from ..graphs.graph_file import GraphFile
from ..targets import is_tensorflow

_ASKED = r"MetaGraphDef associated with tags:? (.{0,200}?) could not be found|matching supplied tags: \{(.{0,200}?)\}"
_SERVE = ["serve"]


def _is_saved_model(contents: TFContents) -> bool:
    return contents.graph_file is not None and contents.graph_file.kind == "SavedModel"


def _tag_sets(file: GraphFile) -> list[list[str]]:
    return [sorted(set(map(str, meta.meta_info_def.tags))) for meta in file.metas]


def _shown(tag_sets: Iterable[list[str]]) -> str:
    return listed(map(str, tag_sets))


@remedy(
    "set-tags",
    "Set the tags",
    "Gives a SavedModel's graph the tags by which a loader asks for it.",
    "review",
    topic="Release and file",
    suits=_is_saved_model,
)
def set_tags_fix(
    contents: TFContents,
    *,
    tags: Annotated[list[str], Help("The new tags, such as serve.", label="Tags")],
    old: Annotated[list[str] | None, Help("Of several graphs, the one with these tags.", label="Old tags")] = None,
) -> Edit[TFContents]:
    if (file := contents.graph_file) is None or not _is_saved_model(contents):
        raise FixRefusedError("only a SavedModel has tags.")
    held, new = _tag_sets(file), sorted(set(tags))
    if new in held:
        return Edit(contents)
    chosen = held[0] if old is None and len(held) == 1 else sorted(set(old or ()))
    if chosen not in held or (old is None and len(held) > 1):
        raise OptionError(f"say with 'old' which graph to tag: {_shown(held)}.")
    edited = file.edited(lambda meta: None)
    edited.metas[held.index(chosen)].meta_info_def.tags[:] = new
    change = f"The graph that was tagged {chosen} is now tagged {new}."
    return Edit(contents.with_graph(edited), [change], safety=file.safety_of_edit("review"))


@check(
    "other-tags",
    "A loader picks a graph of a SavedModel by exactly its set of tags. Most ask for `serve` alone.",
    Symptom(_ASKED, "RuntimeError: MetaGraphDef associated with tags 'serve' could not be found in SavedModel."),
    Symptom(
        r"requires a [`']tags=[`'] argument",
        "ValueError: Importing a SavedModel with `tf.saved_model.load` requires a `tags=` argument if there is more "
        "than one MetaGraph.",
    ),
)
def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    if (file := contents.graph_file) is None or not _is_saved_model(contents):
        return
    held, asked = _tag_sets(file), re.search(_ASKED, question.error)
    wanted = sorted({*re.findall(r"[\w.-]+", asked[1] or asked[2] or "")} - {"set", "frozenset"}) if asked else _SERVE
    nearest = wanted if wanted in held else max(held, key=lambda tags: len({*tags} & {*wanted}))
    snippet = f"tf.compat.v1.saved_model.load(sess, {nearest}, folder)\ntf.saved_model.load(folder, tags={nearest})"
    if question.reported and not asked:
        if len(held) > 1:
            message = f"The SavedModel is sound, and holds several graphs. Ask for one by its tags: {_shown(held)}."
            yield Finding("other-tags", "warning", message, (file.name,), snippet=snippet)
    elif wanted not in held:
        asker = "The loader asked" if asked else "TensorFlow Serving, and most programs, ask"
        message = (
            f"{asker} for the tags {wanted}, and the SavedModel has only {_shown(held)}. Ask for its own, or retag it."
        )
        note = "A graph that was saved for training goes on applying dropout, whatever its tags."
        fix = set_tags_fix.propose(f"Tag it {wanted}", note, tags=wanted, old=nearest)
        # tf.saved_model.load takes a lone graph whatever its tags.
        is_open = not asked and is_tensorflow(target := question.target) and target and target.version < (2,)
        yield Finding(
            "other-tags",
            "error" if asked else "warning",
            message,
            (file.name,),
            (fix,),
            snippet,
            unchecked=bool(is_open),
        )
