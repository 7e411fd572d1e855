"""What the builders have in common."""
