"""Pickles, decoded into inert records. Nothing that a pickle names is imported or called."""

from .decoder import Pickle, read_pickle
from .records import Bytes, Call, Dict, Global, LongText, Persistent, Set, text_of

__all__ = ["Bytes", "Call", "Dict", "Global", "LongText", "Persistent", "Pickle", "Set", "read_pickle", "text_of"]
