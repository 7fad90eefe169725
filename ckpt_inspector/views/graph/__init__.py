"""A graph as boxes and arrows: folded, laid out and labelled."""
