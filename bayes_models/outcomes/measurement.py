"""A number on a continuous scale."""

from collections.abc import Mapping

from bayes_models.inputs.rows import Array
from bayes_models.outcomes.base import Outcome


class Measurement(Outcome):
    """A real, positive or nonnegative number in each row."""

    @property
    def discrete(self) -> bool:
        return False

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        zeros = super().placeholder(given, rows, asked)
        return zeros if self.spec.inputs[self.name].kind == "real" else zeros + 1
