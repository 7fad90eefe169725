"""Pickles, decoded into inert records and written from them. Nothing that a pickle names is imported or called."""

from .decoder import Pickle, read_pickle
from .records import Bytes, Call, Dict, Global, LongText, Persistent, Set, text_of
from .writer import pickled

__all__ = [
    "Bytes",
    "Call",
    "Dict",
    "Global",
    "LongText",
    "Persistent",
    "Pickle",
    "Set",
    "pickled",
    "read_pickle",
    "text_of",
]
