"""PyTorch: the zip format and the one before 1.6, read without running their pickles."""

from ...core.format import Format
from ...core.target import Framework
from . import container, contents, rules

FORMAT = Format(
    name="torch",
    title="PyTorch",
    probe=container.probe,
    find=Format.each_alone,
    read=contents.read,
    frameworks=(Framework("torch", "PyTorch", ("1.5", "2.5", "2.6")),),
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    converters=(contents.CONVERTER,),
)
