"""HDF5 groups and lazy datasets. Nothing that leads to another file is followed."""

from .reading import MAGIC, Attributes, Dataset, Hdf5, read_hdf5
from .writing import hdf5_source, text_attribute, write_hdf5

__all__ = ["MAGIC", "Attributes", "Dataset", "Hdf5", "hdf5_source", "read_hdf5", "text_attribute", "write_hdf5"]
