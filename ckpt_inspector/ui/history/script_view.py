"""A script with the buttons that only the browser can serve: the clipboard and the notebook's cells are there."""

import traitlets

from ..custom_view import CustomView, script


class ScriptView(CustomView):
    _esm = script(__file__, "script_view.js")
    value = traitlets.Unicode().tag(sync=True)
