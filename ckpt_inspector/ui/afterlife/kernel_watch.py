"""An invisible custom view that marks the Inspector as dead when its kernel goes."""

from ..custom_view import CustomView, script


class KernelWatch(CustomView):
    _esm = script(__file__, "kernel_watch.js")
