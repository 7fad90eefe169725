"""What the widget says about targets, findings and fixes."""
