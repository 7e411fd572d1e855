"""A problem as what NUTS samples: a compiled log density on the whole of real space.

`target` is the interface. `whole_model` compiles a builder's model in one piece. `regression`
joins pieces that are each compiled once, so that a new formula has nothing to compile.
"""
