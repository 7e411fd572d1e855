"""Run NUTS on a target: find its modes, fit a transport map to them, sample, and diagnose."""
