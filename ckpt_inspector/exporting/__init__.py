"""From contents to files, in four steps: `planning`, `writing`, `checking` and `publishing`. `export` runs them."""
