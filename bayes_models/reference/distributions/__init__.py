"""Distributions of one number, with SciPy's method names."""
