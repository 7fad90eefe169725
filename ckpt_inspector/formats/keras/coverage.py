"""What a verdict on a Keras file rests on."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.errors import FixRefusedError
from ...core.target import Framework, Target, parse_version
from ...core.text import listed
from .agreement import disagreements
from .contents import KerasContents
from .retargeting.checks import version_of
from .retargeting.differences import sentences
from .retargeting.porting import STAMPS, port
from .retargeting.weights import without_weights

_MEANS = (
    "`{0}.models.load_model` with no other argument, in Keras 2.15 or 3.16. The classes, their settings and the links "
    "between layers are checked, and so are the number and shapes of the weights of the common layers. "
    "Weights alone, and other releases, are only checked to be whole."
)


def _usual(contents: KerasContents) -> list[str]:
    if contents.config is not None:
        return ["keras-2", "keras-3"]
    return ["keras-2" if contents.version.startswith(("1.", "2.")) else "keras-3"]


def _gaps(contents: KerasContents, target: Target) -> Iterator[str]:
    version = version_of(target)
    if contents.config is None or version is None:
        what = "Whether the weights fit your model" if contents.config is None else "Whether the layers can be built"
        yield f"{what} was not checked for {target}, only that the files are whole."
        return
    release = ".".join(map(str, target.version[:2]))
    if target.version[1:] and (target.framework, version) != ("tensorflow", "3") and release != STAMPS[version][:4]:
        yield f"The layers were checked for Keras {STAMPS[version]}, and {target} may take fewer settings."
    try:
        notes = port(contents, version).notes
    except FixRefusedError as reason:
        yield f"The layers of {contents.name} were not checked: {reason}"
        return
    if contents.release[:2] > parse_version(STAMPS[notes.written])[:2] and not notes.crosses:
        yield f"Keras {contents.version} may store settings that {STAMPS[version]}, the last release checked, refuses."
    if not contents.name.endswith(".keras" if contents.is_archive else (".h5", ".hdf5")):
        yield f"Keras picks its reader by the suffix, and may misread {contents.name}."
    if bare := list(without_weights(contents.layers)):
        yield f"No weights were found for {listed(bare)}."
    if misfits := contents.misfits or [each.layer for each in disagreements(contents)]:
        yield f"Keras is likely to refuse {listed(misfits)}: the weights do not fit the configuration."
    yield from (f"The numbers were not compared: {text}." for text in sentences(notes.doubts))
    if notes.lambdas:
        yield f"The code of {listed(notes.lambdas)} was not run, and only the Python that saved it can read it."


COVERAGE = (
    Coverage(Framework("keras", "Keras", ("2", "3")), _MEANS.format("keras"), _usual, _gaps),
    Coverage(
        Framework("tensorflow", "TensorFlow", ("1", "2"), aliases=("tf",)),
        _MEANS.format("tf.keras"),
        lambda contents: (),
        _gaps,
    ),
)
