"""Keras: HDF5 files and .keras archives. They are read, and converted to other formats."""

from ...core.format import Format
from . import contents

FORMAT = Format(name="keras", title="Keras", probe=contents.probe, find=Format.each_alone, read=contents.read)
