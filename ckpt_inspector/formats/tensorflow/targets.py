"""The TensorFlow and TensorLayer releases that load differently."""

from ...core.target import Framework, Target

TENSORFLOW = Framework("tensorflow", "TensorFlow", ("1", "2"), aliases=("tf",))
TENSORLAYER = Framework("tensorlayer", "TensorLayer", ("1.6.1", "1.6.2", "1.11", "2"))
NUMPY = Framework("numpy", "NumPy")
RELEASES = ("tensorflow-1", "tensorflow-2")  # where an error of either may have been raised


def is_tensorflow(target: Target | None) -> bool:
    return target is not None and target.framework == TENSORFLOW.name


def is_tensorlayer(target: Target | None) -> bool:
    return target is not None and target.framework == TENSORLAYER.name
