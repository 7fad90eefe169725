"""Running models for the Compare tab, as work that touches no state."""
