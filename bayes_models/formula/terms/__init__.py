"""The kinds of term whose effects have a normal prior: one file each."""
