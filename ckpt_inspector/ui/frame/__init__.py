"""What holds the panes: the tabs, and the browser's handling of size, splitters and keys."""
