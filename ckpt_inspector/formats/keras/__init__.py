"""Keras: HDF5 files, their shards, and .keras archives. They are read, and converted to other formats."""

from ...core.format import Format
from ...core.target import Framework
from ...wire import shard_index
from . import coverage, reader

FORMAT = Format(
    name="keras",
    title="Keras",
    probe=reader.probe,
    find=reader.SHARDING.find,
    read=reader.read,
    look_around=reader.SHARDING.look_around,
    frameworks=(Framework("keras", "Keras", ("2", "3")), Framework("tensorflow", "TensorFlow", ("1", "2"))),
    coverage=coverage.COVERAGE,
    checks=shard_index.CHECKS,
)
