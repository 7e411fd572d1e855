"""A number on a continuous scale."""

from collections.abc import Mapping

import numpy as np

from bayes_models.inputs.rows import Array, Rows
from bayes_models.outcomes.base import Outcome


class Measurement(Outcome):
    """A real, positive or nonnegative number in each row, or a proportion."""

    @property
    def discrete(self) -> bool:
        return False

    def is_default_unless_given(self, name: str) -> bool:
        """Without a known error ``se``, what is predicted is the true value behind an estimate."""
        return name == "se" and self.spec.inputs[name].default == 0

    def placeholder(
        self, given: Mapping[str, object], rows: int | None, asked: int | None
    ) -> Array:
        valid = {"real": 0.0, "proportion": 0.5}.get(self.spec.inputs[self.name].kind, 1.0)
        return np.full_like(super().placeholder(given, rows, asked), valid)

    def difference(self, rows: Rows, other: Outcome, other_rows: Rows) -> str | None:
        if found := super().difference(rows, other, other_rows):
            return found
        if self.has_own_zeros and not other.has_own_zeros and not rows[self.name].all():
            return (
                "one gives a zero a probability and the other a density, which depends on the "
                "unit. Compare hurdle models with one another"
            )
        return None
