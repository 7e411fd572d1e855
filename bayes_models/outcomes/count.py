"""A count of events."""

from bayes_models.outcomes.base import Outcome


class Count(Outcome):
    """A whole number in each row, perhaps with the exposure behind it.

    An exposure belongs to the model, as a predictor does, so two fits with different exposures
    can be compared.
    """

    @property
    def discrete(self) -> bool:
        return True
