"""The models again, in SciPy alone: the independent side of validation."""
