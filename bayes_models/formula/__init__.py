"""Formulas, design matrices and group terms, as plain arrays."""
