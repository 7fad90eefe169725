"""Finding and pressing the controls of a widget with no browser."""

import ipywidgets as w


def walk(widget, hidden=False):
    if hidden or widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from walk(child, hidden)


def find(root, kind, hidden=False, **traits):
    found = (x for x in walk(root, hidden) if isinstance(x, kind))
    return next(x for x in found if all(getattr(x, name) == value for name, value in traits.items()))


def pane(root, name):
    return next(widget for widget in walk(root) if f"ckpt-{name}" in widget._dom_classes)


def click(root, label):
    find(root, w.Button, description=label).click()


def open_tab(inspector, title):
    tabs = find(inspector, w.Tab)
    tabs.selected_index = next(at for at, known in enumerate(tabs.titles) if known.startswith(title))
    return tabs.children[tabs.selected_index]


def choose_fix(inspector, label):
    """Gives its form."""
    tab = open_tab(inspector, "Fixes")
    next(box for box in walk(tab) if isinstance(box, w.Select) and label in box.options).value = label
    return pane(tab, "form")


def shown(root):
    return " ".join(widget.value for widget in walk(root) if isinstance(widget, w.HTML))


def failing(error):
    def fail(*_args, **_options):
        raise error

    return fail
