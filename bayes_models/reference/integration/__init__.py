"""Numerical integration of the reference density."""
