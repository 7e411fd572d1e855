"""What the references have in common."""
