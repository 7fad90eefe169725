"""From a path to contents: place, folder, identify, read."""
