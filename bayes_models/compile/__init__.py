"""From PyTensor graphs and numba functions to cached machine code. It knows no statistics.

`routine` says how compiled code is called, and `graphs` makes it from PyTensor. The code that
handles raw memory is all in `memory`, `loops` and `general`.
"""
