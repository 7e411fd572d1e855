"""Compare draws with the reference side, and calibrate a model."""
