"""Pickles, decoded into inert records and written from them. Nothing that a pickle names is imported or called."""

from .decoder import Pickle, read_pickle
from .records import Bytes, Call, Dict, Global, LongText, Persistent, Set, text_of
from .walking import globals_in, objects_in, substituted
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
    "globals_in",
    "objects_in",
    "pickled",
    "read_pickle",
    "substituted",
    "text_of",
]
