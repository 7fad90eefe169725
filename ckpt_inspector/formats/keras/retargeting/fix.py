"""`retarget-version`: a model, respelt for the other version of Keras."""

from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.options import Help
from ....core.rules import Edit, remedy
from ..contents import KerasContents
from .differences import sentences
from .porting import port


@remedy(
    "retarget-version",
    "Convert for another Keras",
    "Rewrites a model for Keras 2 or Keras 3: the settings of its layers, their names and links, arithmetic on "
    "tensors, the places of the weights, the losses and the optimizer. Refuses where a result would change.",
    "safe",
    topic="Release and file",
    suits=lambda contents: contents.config is not None,
)
def retarget_version_fix(
    contents: KerasContents,
    *,
    version: Annotated[str, Help("The version to convert for.", ("2", "3"), label="Keras version")],
) -> Edit[KerasContents]:
    major = str(version).removeprefix("keras-").partition(".")[0]
    if major not in ("2", "3"):
        raise OptionError(f"the version {version!r} is no version of Keras. Choose 2 or 3.")
    ported = port(contents, "2" if major == "2" else "3")
    if refusals := ported.notes.refusals:
        way = (
            "strip-optimizer removes that"
            if all(each.is_of_training for each in refusals)
            else "cut-graph keeps the layers before it"
        )
        raise FixRefusedError(
            f"Keras {major} has no exact equivalent: {'; '.join(sentences(refusals))}. The fix {way}."
        )
    if ported.contents is None:
        return Edit(contents)
    changes = [f"Rewritten: {text}." for text in sentences(ported.notes.changes)]
    changes += (f"To be compared: {text}." for text in sentences(ported.notes.doubts))
    if ported.notes.crosses:
        changes.append(f"Marked the file as written by Keras {ported.contents.version}.")
    return Edit(
        ported.contents, changes, ported.losses, "review" if ported.notes.doubts else "safe", carried=ported.carried
    )
