"""What is worked out from a posterior: predictions, effects, contrasts and checks."""
