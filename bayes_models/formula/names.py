"""The names that a design gives to things of its own."""

INTERCEPT = "Intercept"
#: What the predictor of the outcome's own formula is called.
MAIN = "eta"
#: The key in ``priors=`` for all the slopes of a predictor, after its prefix.
ALL_SLOPES = "coefficients"


def prefix_of(parameter: str) -> str:
    """What starts the names of a predictor's parameters: ``sigma_`` for ``sigma ~ x``."""
    return "" if parameter == MAIN else f"{parameter}_"
