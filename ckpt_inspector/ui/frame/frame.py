"""The Full screen button. Its script gives the Inspector what stock widgets lack: size, splitters, keys and names."""

from ..custom_view import CustomView, script

_SCRIPTS = ("keys.js", "names.js", "splitters.js", "frame.js")


class Frame(CustomView):
    _esm = script(__file__, *_SCRIPTS)
