"""The graph view. `scene` turns a diagram into labelled shapes, which `canvas` or `picture` draws inside `pane`."""
