"""Keras: HDF5 files, their shards, and .keras archives. They are read, and converted to other formats."""

from ...core.format import Format
from ...core.target import Framework
from ...wire import shard_index
from . import coverage, reader

FORMAT = Format(
    name="keras",
    title="Keras",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    frameworks=(Framework("keras", "Keras", ("2", "3")), Framework("tensorflow", "TensorFlow", ("1", "2"))),
    coverage=coverage.COVERAGE,
    checks=shard_index.CHECKS,
)
