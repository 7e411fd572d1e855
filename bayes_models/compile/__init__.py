"""From PyTensor graphs and numba functions to cached machine code. It knows no statistics.

`routine` says how compiled code is called, and `graphs` makes it from PyTensor. `memory` has the
means for compiled code, here and elsewhere, to handle raw memory.
"""
