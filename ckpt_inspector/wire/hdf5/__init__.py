"""HDF5 groups and lazy datasets. Nothing that leads to another file is followed."""

from .reading import MAGIC, Attributes, Dataset, Hdf5, read_hdf5
from .writing import write_hdf5

__all__ = ["MAGIC", "Attributes", "Dataset", "Hdf5", "read_hdf5", "write_hdf5"]
