"""The History tab: the fixes so far, as a list, as Python and as a recipe."""
