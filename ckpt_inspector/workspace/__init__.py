"""The one mutable thing, its worker, and the checks that run behind the widget."""
