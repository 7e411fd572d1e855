"""The builder of each model that is not a regression."""
