"""A plan as the widget lists, words and edits it."""
