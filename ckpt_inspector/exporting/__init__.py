"""From contents to files: plan, write, check, publish."""
