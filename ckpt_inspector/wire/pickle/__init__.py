"""Pickles, decoded into inert records and written from them. Nothing that a pickle names is imported or called."""
