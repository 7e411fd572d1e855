"""Compile a builder's density, cache it, precondition it, run NUTS and diagnose the run."""
