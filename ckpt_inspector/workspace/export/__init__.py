"""What the Export tab offers, does and says, without its controls."""
