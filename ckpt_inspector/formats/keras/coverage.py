"""What a verdict on a Keras file rests on."""

from ...core.coverage import Coverage
from ...core.target import Framework, Target
from .contents import KerasContents

_MEANS = "`{0}.models.load_model`, or `load_weights`. Only that the files are there and whole is checked."


def _usual(contents: KerasContents) -> list[str]:
    return ["keras-2" if contents.version.startswith(("1.", "2.")) else "keras-3"]


def _gaps(contents: KerasContents, target: Target) -> list[str]:
    what = "Whether the weights fit your model" if contents.config is None else "Whether the layers can be built"
    return [f"{what} was not checked for {target}, only that the files are whole."]


COVERAGE = (
    Coverage(Framework("keras", "Keras", ("2", "3")), _MEANS.format("keras"), _usual, _gaps),
    Coverage(
        Framework("tensorflow", "TensorFlow", ("1", "2"), aliases=("tf",)),
        _MEANS.format("tf.keras"),
        lambda contents: (),
        _gaps,
    ),
)
