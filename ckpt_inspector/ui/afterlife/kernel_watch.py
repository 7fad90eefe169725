"""An invisible custom view that marks the Inspector as dead when its kernel goes, and keeps its copy current."""

import traitlets

from ..custom_view import CustomView, script


class KernelWatch(CustomView):
    _esm = script(__file__, "saved_copy.js", "kernel_watch.js")

    copy = traitlets.Dict().tag(sync=True)  # "data" of the saved copy, and the "mark" by which its output is known
