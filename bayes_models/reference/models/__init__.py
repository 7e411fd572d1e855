"""The reference of each model that is not a regression."""
